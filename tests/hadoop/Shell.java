import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs many commands in one JVM, one for each line of standard input. A command is the arguments of
 * `hadoop fs`, or `write PATH TEXT COUNT`, which appends COUNT lines and leaves the file open, or
 * `close PATH`. Its output is followed by a NUL, its exit status and a newline.
 */
public class Shell {
  static final Map<String, FSDataOutputStream> openFiles = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      int status = runCommand(line.split(" "));
      System.out.println("\0" + status);
    }
    System.exit(0);
  }

  static int runCommand(String[] words) throws Exception {
    switch (words[0]) {
      case "write" -> writeLines(words[1], words[2], Integer.parseInt(words[3]));
      case "close" -> openFiles.remove(words[1]).close();
      default -> {
        return ToolRunner.run(new Configuration(), new FsShell(), words);
      }
    }
    return 0;
  }

  static void writeLines(String name, String text, int count) throws Exception {
    if (!openFiles.containsKey(name)) {
      FileSystem fileSystem = FileSystem.get(new Configuration());
      Path path = new Path(name);
      // The smallest block size, so that a small file has complete blocks before its open one.
      openFiles.put(
          name,
          fileSystem.exists(path)
              ? fileSystem.append(path)
              : fileSystem.create(path, false, 4096, (short) 2, 1 << 20));
    }
    openFiles.get(name).write((text + "\n").repeat(count).getBytes(StandardCharsets.UTF_8));
    openFiles.get(name).hflush();
  }
}
