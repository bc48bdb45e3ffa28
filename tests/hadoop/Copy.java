import org.apache.hadoop.io.Text;

/** Sorts pairs of text as they are, for testing input formats. */
public class Copy {
  public static void main(String[] arguments) throws Exception {
    Jobs.run(Jobs.parse(arguments, Text.class, Text.class));
  }
}
