import java.io.IOException;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

public class HelloWorld {
  static class Swap extends Mapper<LongWritable, Text, Text, Text> {
    private final Text key = new Text();
    private final Text value = new Text();

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      String text = line.toString();
      if (!text.isBlank()) {
        String[] fields = text.split(",", -1);
        key.set(fields[1]);
        value.set(fields[0]);
        context.write(key, value);
      }
    }
  }

  static class First extends Reducer<Text, Text, Text, Text> {
    @Override
    protected void reduce(Text key, Iterable<Text> values, Context context)
        throws IOException, InterruptedException {
      context.write(key, values.iterator().next());
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Jobs.parse(arguments, Text.class, Text.class);
    job.setMapperClass(Swap.class);
    job.setReducerClass(First.class);
    Jobs.run(job);
  }
}
