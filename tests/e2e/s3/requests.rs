//! Reads and changes the bucket `test` with curl, independently of the code under test.

use crate::harness::{Files, TestEnvironment};

/// `target` follows the bucket in the URL, and `options` are curl's. Returns the response's body.
#[track_caller]
pub fn send_request(env: &TestEnvironment, target: &str, options: &str) -> String {
    // SeaweedFS responds with 500 until its first volume is ready.
    let options = format!("--retry 20 --retry-delay 2 {options}");
    let body = env.run_shell(&format!(
        "curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \
         -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' {options} \"$AWS_ENDPOINT_URL/test{target}\""
    ));
    String::from_utf8(body).unwrap()
}

#[track_caller]
pub fn put_object(env: &TestEnvironment, key: &str, content: &str) {
    let body_option = if content.is_empty() { String::new() } else { format!("-d '{content}'") };
    send_request(env, &format!("/{key}"), &format!("-X PUT {body_option}"));
}

#[track_caller]
pub fn get_object(env: &TestEnvironment, key: &str) -> String {
    send_request(env, &format!("/{key}"), "")
}

/// Returns the text of every `name` element.
pub fn find_elements(xml: &str, name: &str) -> Vec<String> {
    let start_tag = format!("<{name}>");
    xml.split(&start_tag).skip(1).map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
}

/// Lists the keys in `directory`, relative to it.
pub fn list_keys(env: &TestEnvironment, directory: &str) -> Vec<String> {
    let query = format!("?list-type=2&prefix={}%2F", directory.replace('/', "%2F"));
    let keys = find_elements(&send_request(env, &query, ""), "Key");
    keys.iter().map(|key| key[directory.len() + 1..].to_owned()).collect()
}

pub fn read_objects(env: &TestEnvironment, directory: &str) -> Files {
    let read_object = |name: String| {
        let content = get_object(env, &format!("{directory}/{name}"));
        (name, content.into_bytes())
    };
    list_keys(env, directory).into_iter().map(read_object).collect()
}

/// Returns the key and ID of each open multipart upload in `directory`.
pub fn list_uploads(env: &TestEnvironment, directory: &str) -> Vec<(String, String)> {
    let xml = send_request(env, "?uploads=", "");
    let uploads = find_elements(&xml, "Key").into_iter().zip(find_elements(&xml, "UploadId"));
    uploads.filter(|(key, _)| key.starts_with(&format!("{directory}/"))).collect()
}

pub fn abort_uploads(env: &TestEnvironment, directory: &str) {
    for (key, id) in list_uploads(env, directory) {
        send_request(env, &format!("/{key}?uploadId={id}"), "-X DELETE");
    }
}
