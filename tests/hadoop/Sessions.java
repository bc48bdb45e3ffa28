import java.io.IOException;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

/** Sorts each user's times in the reducer, which is faster here than a secondary sort. */
public class Sessions {
  static class Requests extends Mapper<LongWritable, Text, Text, LongWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      List<String> words = Jobs.splitWords(line);
      if (words.size() >= 2 && words.get(1).chars().allMatch(Character::isDigit)) {
        context.write(new Text(words.get(0)), new LongWritable(Long.parseLong(words.get(1))));
      }
    }
  }

  static class Visits extends Reducer<Text, LongWritable, Text, String> {
    private long gap;

    @Override
    protected void setup(Context context) {
      gap = context.getConfiguration().getLong("gap", 1800);
    }

    @Override
    protected void reduce(Text user, Iterable<LongWritable> values, Context context)
        throws IOException, InterruptedException {
      long[] times =
          StreamSupport.stream(values.spliterator(), false).mapToLong(LongWritable::get).sorted().toArray();
      int first = 0;
      for (int next = 1; next <= times.length; next++) {
        if (next == times.length || times[next] - times[next - 1] > gap) {
          context.write(user, times[first] + "\t" + (times[next - 1] - times[first]) + "\t" + (next - first));
          first = next;
        }
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Jobs.parse(arguments, Text.class, LongWritable.class);
    job.setMapperClass(Requests.class);
    job.setReducerClass(Visits.class);
    Jobs.run(job);
  }
}
