import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;

/** Sorts and partitions lines as keys of the type that {@code -D job} names. */
public class Keys {
  static Object parse(String job, Text line) {
    return switch (job) {
      case "int-keys" -> new IntWritable(Integer.parseInt(line.toString()));
      case "long-keys" -> new LongWritable(Long.parseLong(line.toString()));
      case "float-keys" -> new DoubleWritable(Double.parseDouble(line.toString()));
      default -> new BytesWritable(Arrays.copyOf(line.getBytes(), line.getLength()));
    };
  }

  static class Parse extends Mapper<LongWritable, Text, Object, NullWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      context.write(parse(context.getConfiguration().get("job"), line), NullWritable.get());
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Jobs.parse(arguments, Text.class, NullWritable.class);
    job.setOutputKeyClass(parse(job.getConfiguration().get("job"), new Text("0")).getClass());
    job.setMapperClass(Parse.class);
    Jobs.run(job);
  }
}
