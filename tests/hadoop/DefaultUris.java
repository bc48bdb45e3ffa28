import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.util.GenericOptionsParser;

/** Prints the default file system of each configuration directory in its arguments, or "error". */
public class DefaultUris {
  public static void main(String[] arguments) throws Exception {
    for (String directory : new GenericOptionsParser(arguments).getRemainingArgs()) {
      URL[] classPath = {Path.of(directory).toUri().toURL()};
      try (URLClassLoader loader = new URLClassLoader(classPath, null)) {
        Configuration configuration = new HdfsConfiguration();
        configuration.setClassLoader(loader);
        System.out.println(FileSystem.getDefaultUri(configuration));
      } catch (RuntimeException error) {
        System.out.println("error");
      }
    }
  }
}
