import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** The YARN of scripts/with-yarn. It writes yarn-site.xml to the directory that it is given. */
public class Yarn {
  public static void main(String[] arguments) throws Exception {
    Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    YarnConfiguration settings = new YarnConfiguration();
    settings.set(YarnConfiguration.RM_BIND_HOST, "127.0.0.1");
    settings.set(YarnConfiguration.NM_BIND_HOST, "127.0.0.1");
    settings.setBoolean(YarnConfiguration.NM_DISK_HEALTH_CHECK_ENABLE, false);
    settings.setInt(YarnConfiguration.YARN_MINICLUSTER_NM_PMEM_MB, 8192);
    settings.set("yarn.scheduler.capacity.root.queues", "default");
    settings.set("yarn.scheduler.capacity.root.default.capacity", "100");
    MiniYARNCluster cluster = new MiniYARNCluster("yarn", 2, 1, 1);
    cluster.init(settings);
    cluster.start();
    cluster.waitForNodeManagersToConnect(60_000);

    Configuration client = new Configuration(false);
    for (String name : new String[] {YarnConfiguration.RM_ADDRESS, YarnConfiguration.RM_SCHEDULER_ADDRESS}) {
      client.set(name, cluster.getConfig().get(name));
    }
    Path conf = Path.of(arguments[0]);
    try (OutputStream file = Files.newOutputStream(conf.resolve("unfinished"))) {
      client.writeXml(file);
    }
    Files.move(conf.resolve("unfinished"), conf.resolve("yarn-site.xml"));
    ProcessHandle.current().parent().orElseThrow().onExit().join();
    System.exit(0);
  }
}
