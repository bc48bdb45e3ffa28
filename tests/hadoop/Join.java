import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;

/** Takes the users from files named users*, and {@code -D countries=PATH}. */
public class Join {
  static class ByUser extends Mapper<LongWritable, Text, Text, Text> {
    private final Map<String, String> countries = new HashMap<>();
    private boolean readsUsers;

    @Override
    protected void setup(Context context) throws IOException {
      readsUsers = ((FileSplit) context.getInputSplit()).getPath().getName().startsWith("users");
      for (String line : Files.readAllLines(Paths.get(context.getConfiguration().get("countries")))) {
        String[] fields = line.split(",", 2);
        countries.put(fields[0], fields[1]);
      }
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      String[] fields = line.toString().split(",");
      if (readsUsers) {
        String country = countries.getOrDefault(fields[2], fields[2]);
        context.write(new Text(fields[0]), new Text("U" + fields[1] + "\t" + country));
      } else {
        context.write(new Text(fields[1]), new Text("O" + fields[0] + "\t" + fields[2]));
      }
    }
  }

  static class PairUp extends Reducer<Text, Text, Text, String> {
    @Override
    protected void reduce(Text user, Iterable<Text> sides, Context context)
        throws IOException, InterruptedException {
      List<String> owners = new ArrayList<>();
      List<String> orders = new ArrayList<>();
      sides.forEach(side -> (side.getBytes()[0] == 'U' ? owners : orders).add(side.toString().substring(1)));
      for (String order : orders) {
        for (String owner : owners) {
          context.write(user, owner + "\t" + order);
        }
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Jobs.parse(arguments, Text.class, Text.class);
    job.setMapperClass(ByUser.class);
    job.setReducerClass(PairUp.class);
    Jobs.run(job);
  }
}
