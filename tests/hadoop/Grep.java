import java.io.IOException;
import java.util.TreeSet;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.InverseMapper;
import org.apache.hadoop.mapreduce.lib.map.RegexMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;

/** The two jobs of Hadoop's own Grep, with ties put in byte order. */
public class Grep {
  static class InOrder extends Reducer<LongWritable, Text, LongWritable, Text> {
    @Override
    protected void reduce(LongWritable count, Iterable<Text> matches, Context context)
        throws IOException, InterruptedException {
      TreeSet<Text> sorted = new TreeSet<>();
      matches.forEach(match -> sorted.add(new Text(match)));
      for (Text match : sorted) {
        context.write(count, match);
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job search = WordCount.createCountJob(arguments);
    search.getConfiguration().set(RegexMapper.PATTERN, search.getConfiguration().get("pattern"));
    search.setMapperClass(RegexMapper.class);
    search.setOutputFormatClass(SequenceFileOutputFormat.class);
    Path output = FileOutputFormat.getOutputPath(search);
    Path counts = Jobs.useTemporaryOutput(search, output, "counts");
    Jobs.run(search);

    Job sort = Jobs.create(search.getConfiguration(), LongWritable.class, Text.class, output, counts);
    sort.getConfiguration().unset(Job.COMBINE_CLASS_ATTR);
    sort.getConfiguration().unset(Job.OUTPUT_FORMAT_CLASS_ATTR);
    sort.setInputFormatClass(SequenceFileInputFormat.class);
    sort.setMapperClass(InverseMapper.class);
    sort.setSortComparatorClass(LongWritable.DecreasingComparator.class);
    sort.setReducerClass(InOrder.class);
    Jobs.run(sort);
  }
}
