import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/** The HDFS of scripts/with-hdfs. Arguments: DIRECTORY NAMENODE_COUNT TRASH_INTERVAL. */
public class Cluster {
  public static void main(String[] arguments) throws Exception {
    Path directory = Path.of(arguments[0]);
    boolean isHighlyAvailable = arguments[1].equals("2");
    Configuration configuration = new HdfsConfiguration();
    configuration.set("hadoop.tmp.dir", directory.resolve("tmp").toString());
    configuration.setInt("dfs.replication", 2);
    configuration.set("fs.trash.interval", arguments[2]);
    MiniDFSCluster.Builder builder =
        new MiniDFSCluster.Builder(configuration, directory.resolve("data").toFile());
    if (isHighlyAvailable) {
      builder.nnTopology(MiniDFSNNTopology.simpleHATopology());
    }
    MiniDFSCluster cluster = builder.numDataNodes(2).build();
    if (isHighlyAvailable) {
      cluster.transitionToActive(0);
    }
    cluster.waitActive();

    Path configurationDirectory = Files.createDirectory(directory.resolve("conf"));
    try (OutputStream file = Files.newOutputStream(configurationDirectory.resolve("unfinished"))) {
      createClientConfiguration(cluster, isHighlyAvailable).writeXml(file);
    }
    Files.move(
        configurationDirectory.resolve("unfinished"), configurationDirectory.resolve("core-site.xml"));

    ProcessHandle script = ProcessHandle.current().parent().orElseThrow();
    while (script.isAlive()) {
      injectIfRequested(configurationDirectory.resolve("stop-datanode"), () -> cluster.stopDataNode(0));
      injectIfRequested(configurationDirectory.resolve("stop-namenodes"), cluster::shutdownNameNodes);
      injectIfRequested(
          configurationDirectory.resolve("fail-over"),
          () -> {
            cluster.shutdownNameNode(0);
            cluster.transitionToActive(1);
          });
      Thread.sleep(20);
    }
    System.exit(0);
  }

  static Configuration createClientConfiguration(MiniDFSCluster cluster, boolean isHighlyAvailable) {
    Configuration client = new Configuration(false);
    client.setInt("dfs.replication", 2);
    if (!isHighlyAvailable) {
      client.set("fs.defaultFS", "hdfs://127.0.0.1:" + cluster.getNameNodePort());
      return client;
    }
    client.set("fs.defaultFS", "hdfs://pair");
    client.set("dfs.nameservices", "pair");
    client.set("dfs.ha.namenodes.pair", "nn0,nn1");
    client.set(
        "dfs.client.failover.proxy.provider.pair",
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider");
    for (int index = 0; index < 2; index++) {
      client.set("dfs.namenode.rpc-address.pair.nn" + index, "127.0.0.1:" + cluster.getNameNodePort(index));
    }
    return client;
  }

  interface Fault {
    void inject() throws Exception;
  }

  static void injectIfRequested(Path requestFile, Fault fault) throws Exception {
    if (Files.exists(requestFile)) {
      fault.inject();
      Files.delete(requestFile);
    }
  }
}
