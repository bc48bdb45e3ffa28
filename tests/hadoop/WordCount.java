import java.io.IOException;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;

public class WordCount {
  static class Words extends Mapper<LongWritable, Text, Text, LongWritable> {
    private final Text word = new Text();
    private final LongWritable one = new LongWritable(1);

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      Jobs.forEachWord(line, word, found -> context.write(found, one));
    }
  }

  static Job createCountJob(String[] arguments) throws IOException {
    Job job = Jobs.parse(arguments, Text.class, LongWritable.class);
    job.setMapperClass(Words.class);
    job.setCombinerClass(Jobs.Sum.class);
    job.setReducerClass(Jobs.Sum.class);
    return job;
  }

  public static void main(String[] arguments) throws Exception {
    Jobs.run(createCountJob(arguments));
  }
}
