//! The Hadoop configuration resolves as it does in Hadoop.

use crate::harness::TestEnvironment;
use crate::servers::{HDFS, S3, create_hadoop_environment};

/// Each case is the body of `core-site.xml` and of `hdfs-site.xml`. `[NAME=VALUE]` abbreviates a
/// property, and `@` is the NameNode's address.
const CASES: &[(&str, &str)] = &[
    ("[fs.default.name=hdfs://@]", ""),
    ("[fs.defaultFS=file:///][fs.default.name=hdfs://@]", ""),
    ("[fs.default.name=hdfs://@][fs.defaultFS=file:///]", ""),
    ("[fs.defaultFS=@]", ""),
    ("[fs.defaultFS=local]", ""),
    ("[fs.defaultFS=HDFS://@/user/me]", ""),
    ("[\n fs.defaultFS\n =\n hdfs://@\n ]", ""),
    ("[fs.default<!-- a -->FS=<!-- b -->hdfs:<!-- c -->//@]", ""),
    ("<property><name>fs.defaultFS</name><value><![CDATA[hdfs://@]]></value></property>", ""),
    ("<property name='fs.defaultFS' value='hdfs://@'/>", ""),
    ("<configuration>[fs.defaultFS=hdfs://@]</configuration>", ""),
    ("[fs.defaultFS=hdfs://@][fs.defaultFS=]", ""),
    ("[fs.defaultFS=file:///]", "[fs.defaultFS=hdfs://@]"),
    ("<property name='fs.defaultFS' value='hdfs://@' final='true'/>", "[fs.defaultFS=file:///]"),
    (
        "<property><name>fs.default.name</name><value>hdfs://@</value><final>true</final></property>",
        "[fs.defaultFS=file:///]",
    ),
    ("[fs.defaultFS=hdfs://${address}]", "[address=@]"),
    ("[fs.defaultFS=${uri.${site}}][site=a][uri.a=hdfs://@]", ""),
    ("[fs.defaultFS=${env.CLUSTER}]", ""),
    ("[fs.defaultFS=${env.UNSET:-hdfs://@}]", ""),
    ("[fs.defaultFS=${env.EMPTY:-hdfs://@}]", ""),
    ("[fs.defaultFS=hdfs://@${env.EMPTY-x}]", ""),
    ("[fs.defaultFS=hdfs://@/${user.name}]", ""),
    ("[fs.defaultFS=&uri;]", ""),
    ("&included;", ""),
    ("<xi:include href='sub/outer.xml'/>", ""),
    (
        "<xi:include href='absent.xml'><xi:fallback>[fs.defaultFS=hdfs://@]</xi:fallback></xi:include>",
        "",
    ),
    (
        "<xi:include href='sub/inner.xml'><xi:fallback>[fs.defaultFS=file:///]</xi:fallback></xi:include>",
        "",
    ),
    ("<xi:include href='absent.xml'/>", ""),
    ("[fs.defaultFS=${undefined}]", ""),
    ("[fs.defaultFS=${fs.defaultFS}]", ""),
    ("[fs.defaultFS=/data]", ""),
    ("<property>", ""),
    ("", ""),
];

fn expand_abbreviations(body: &str, address: &str) -> String {
    let mut xml = body.replace('@', address);
    while let Some(start) = xml.find('[').filter(|_| !xml.contains("CDATA")) {
        let end = start + xml[start..].find(']').unwrap();
        let (name, value) = xml[start + 1..end].split_once('=').unwrap();
        let element = format!("<property><name>{name}</name><value>{value}</value></property>");
        xml.replace_range(start..=end, &element);
    }
    xml
}

#[test]
fn the_default_file_system_is_the_one_that_hadoop_resolves() {
    let uri = HDFS.get_hadoop_property("fs.defaultFS");
    let address = uri.trim_start_matches("hdfs://");
    let format_file = |body: &str| {
        format!(
            "<!DOCTYPE configuration [<!ENTITY uri '{uri}'><!ENTITY included SYSTEM 'entity.xml'>]>\
             <configuration xmlns:xi='http://www.w3.org/2001/XInclude'>{}</configuration>",
            expand_abbreviations(body, address)
        )
    };
    let mut env = TestEnvironment::new();
    env.variables = vec![("CLUSTER".into(), uri.clone()), ("EMPTY".into(), String::new())];
    for (index, (core_site, hdfs_site)) in CASES.iter().enumerate() {
        env.write(&format!("{index}/core-site.xml"), format_file(core_site));
        env.write(&format!("{index}/hdfs-site.xml"), format_file(hdfs_site));
        env.write(
            &format!("{index}/entity.xml"),
            expand_abbreviations("[fs.defaultFS=hdfs://@]", address),
        );
        env.write(
            &format!("{index}/sub/outer.xml"),
            format_file("<xi:include href='sub/inner.xml'/>"),
        );
        env.write(&format!("{index}/sub/inner.xml"), format_file("[fs.defaultFS=hdfs://@]"));
    }
    let directories = Vec::from_iter((0..CASES.len()).map(|index| index.to_string())).join(" ");
    let hadoop = env.execute(&mut env.create_hadoop_command(&format!("DefaultUris {directories}")));
    assert_eq!(hadoop.stdout_text().lines().count(), CASES.len());

    let mut mismatches = Vec::new();
    for (index, hadoop_uri) in hadoop.stdout_text().lines().enumerate() {
        let expected = match hadoop_uri {
            "error" => String::new(),
            "file:///" => "/\n".into(),
            _ if hadoop_uri.to_lowercase().starts_with(&uri) => format!("{uri}/\n"),
            _ => panic!("Hadoop resolved {:?} to {hadoop_uri}", CASES[index]),
        };
        let mut command = env.create_mapwasm_command();
        let result = env.execute(
            command.args(["fs", "ls", "-dC", "/"]).env("HADOOP_CONF_DIR", index.to_string()),
        );
        if result.stdout != expected.as_bytes() || (result.status == Some(1)) != expected.is_empty()
        {
            mismatches.push((CASES[index], hadoop_uri, result.stderr));
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn an_unusable_configuration_is_an_error_and_never_the_local_disk() {
    let with_default = |uri| create_hadoop_environment(&[("fs.defaultFS", uri)]);
    let with_variable = |name: &str, value: &str| {
        let mut env = TestEnvironment::new();
        env.write("empty/log4j.properties", "");
        env.variables.push((name.into(), value.into()));
        env
    };
    for (env, message) in [
        (with_default("gs://bucket"), "fs.defaultFS is gs://bucket"),
        (with_default("hdfs:///"), "names no host"),
        (with_default("viewfs:///"), "no fs.viewfs.mounttable.default.link"),
        (with_variable("HADOOP_CONF_DIR", "misspelt"), "HADOOP_CONF_DIR is \"misspelt\""),
        (with_variable("HADOOP_CONF_DIR", "empty"), "HADOOP_CONF_DIR is \"empty\""),
        (with_variable("HADOOP_CONF_DIR", ""), "HADOOP_CONF_DIR is \"\""),
        (with_variable("HADOOP_HOME", "misspelt"), "HADOOP_HOME is \"misspelt\""),
    ] {
        env.write("in", "a\n");
        env.run_job_to("sort in out").assert_success();
        let output = env.path("out").display().to_string();
        env.run_fs(&format!("rm -r {output}")).assert_failure(1, message);
        env.run_fs("-rm -r out").assert_failure(1, message);
        env.run_job_to(&format!("sort --overwrite in {output}")).assert_failure(1, message);
        assert_eq!(env.run_fs(&format!("cat file://{output}")).stdout_text(), "a\n");
        env.run_fs("rm -r out").assert_success();
    }
}

#[test]
fn s3_can_be_the_default_file_system() {
    let mut env = create_hadoop_environment(&[("fs.defaultFS", "s3a://test/ignored")]);
    env.variables.extend(S3.create_environment().variables);
    env.write("in", "a\n");
    env.run_fs("put in /default-fs/in").assert_success();
    assert_eq!(env.run_fs("cat s3://test/default-fs/in").stdout_text(), "a\n");
}

#[test]
fn a_name_service_without_ha_and_capitalized_authentication_are_accepted() {
    let uri = HDFS.get_hadoop_property("fs.defaultFS");
    let env = create_hadoop_environment(&[
        ("fs.defaultFS", "hdfs://single"),
        ("dfs.nameservices", "single"),
        ("address", uri.trim_start_matches("hdfs://")),
        ("dfs.namenode.rpc-address.single", " ${address} "),
        ("hadoop.security.authentication", "SIMPLE"),
    ]);
    env.write("in", "a\n");
    env.run_fs("put in /single/in").assert_success();
    assert_eq!(env.run_fs("cat hdfs://single/single/in").stdout_text(), "a\n");
}
