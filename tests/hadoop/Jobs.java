import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.GenericOptionsParser;

/** What the Java equivalents of the examples share. They work on bytes, as the examples do. */
final class Jobs {
  private Jobs() {}

  /** A job from the command line {@code [-D name=value]... INPUT... OUTPUT}. */
  static Job parse(String[] arguments, Class<?> key, Class<?> value) throws IOException {
    Configuration settings = new Configuration();
    String[] paths = new GenericOptionsParser(settings, arguments).getRemainingArgs();
    Path[] inputs = Arrays.stream(paths, 0, paths.length - 1).map(Path::new).toArray(Path[]::new);
    return create(settings, key, value, new Path(paths[paths.length - 1]), inputs);
  }

  static Job create(Configuration settings, Class<?> key, Class<?> value, Path output, Path... inputs)
      throws IOException {
    Job job = Job.getInstance(settings);
    job.setOutputKeyClass(key);
    job.setOutputValueClass(value);
    FileInputFormat.setInputPaths(job, inputs);
    FileOutputFormat.setOutputPath(job, output);
    return job;
  }

  static void run(Job job) throws Exception {
    if (!job.waitForCompletion(false)) {
      System.exit(1);
    }
  }

  /** A temporary directory beside the output, for the data that one job passes to the next. */
  static Path useTemporaryOutput(Job job, Path output, String name) throws IOException {
    Path path = output.suffix("-" + name);
    job.getConfiguration().set(FileOutputFormat.OUTDIR, path.toString());
    return path;
  }

  interface WordAction {
    void accept(Text word) throws IOException, InterruptedException;
  }

  /** Splits a line at ASCII whitespace, setting {@code word} to each token. */
  static void forEachWord(Text line, Text word, WordAction action) throws IOException, InterruptedException {
    byte[] bytes = line.getBytes();
    int start = 0;
    for (int end = 0; end <= line.getLength(); end++) {
      if (end == line.getLength() || bytes[end] == ' ' || bytes[end] == '\t' || bytes[end] == '\f') {
        if (end > start) {
          word.set(bytes, start, end - start);
          action.accept(word);
        }
        start = end + 1;
      }
    }
  }

  static List<String> splitWords(Text line) throws IOException, InterruptedException {
    List<String> words = new ArrayList<>();
    forEachWord(line, new Text(), word -> words.add(word.toString()));
    return words;
  }

  static class Sum<K> extends Reducer<K, LongWritable, K, LongWritable> {
    private final LongWritable total = new LongWritable();

    @Override
    protected void reduce(K key, Iterable<LongWritable> counts, Context context)
        throws IOException, InterruptedException {
      total.set(0);
      counts.forEach(count -> total.set(total.get() + count.get()));
      context.write(key, total);
    }
  }
}
