import java.io.IOException;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;

/** Counts the words in the keys of SequenceFiles. */
public class SequenceWordCount {
  static class Words extends Mapper<Text, Object, Text, LongWritable> {
    private final Text word = new Text();
    private final LongWritable one = new LongWritable(1);

    @Override
    protected void map(Text key, Object value, Context context) throws IOException, InterruptedException {
      Jobs.forEachWord(key, word, found -> context.write(found, one));
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = WordCount.createCountJob(arguments);
    job.setInputFormatClass(SequenceFileInputFormat.class);
    job.setMapperClass(Words.class);
    Jobs.run(job);
  }
}
