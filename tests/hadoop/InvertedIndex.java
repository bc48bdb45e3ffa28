import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;

public class InvertedIndex {
  static class Words extends Mapper<LongWritable, Text, Text, Text> {
    private final Text word = new Text();
    private final Set<Text> seen = new HashSet<>();
    private Text file;

    @Override
    protected void setup(Context context) {
      file = new Text(((FileSplit) context.getInputSplit()).getPath().getName());
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      Jobs.forEachWord(
          line,
          word,
          found -> {
            if (!seen.contains(found)) {
              seen.add(new Text(found));
              context.write(found, file);
            }
          });
    }
  }

  static class Files extends Reducer<Text, Text, Text, Text> {
    @Override
    protected void reduce(Text word, Iterable<Text> files, Context context)
        throws IOException, InterruptedException {
      Set<String> names = new TreeSet<>();
      files.forEach(file -> names.add(file.toString()));
      context.write(word, new Text(String.join(",", names)));
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Jobs.parse(arguments, Text.class, Text.class);
    job.setMapperClass(Words.class);
    job.setReducerClass(Files.class);
    Jobs.run(job);
  }
}
