import java.io.IOException;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeSet;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Reducer;

public class TopWords {
  static class Top extends Reducer<Text, LongWritable, Text, LongWritable> {
    private final TreeSet<Map.Entry<Text, Long>> best =
        new TreeSet<>(
            Map.Entry.<Text, Long>comparingByValue(Comparator.reverseOrder())
                .thenComparing(Map.Entry.comparingByKey()));
    private int count;

    @Override
    protected void setup(Context context) {
      count = context.getConfiguration().getInt("count", 10);
    }

    @Override
    protected void reduce(Text word, Iterable<LongWritable> counts, Context context) {
      long total = 0;
      for (LongWritable part : counts) {
        total += part.get();
      }
      best.add(Map.entry(new Text(word), total));
      if (best.size() > count) {
        best.pollLast();
      }
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      for (Map.Entry<Text, Long> entry : best) {
        context.write(entry.getKey(), new LongWritable(entry.getValue()));
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = WordCount.createCountJob(arguments);
    job.setReducerClass(Top.class);
    Jobs.run(job);
  }
}
