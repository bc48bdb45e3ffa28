import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;

/** One job for each round, with SequenceFiles between them. */
public class PageRank {
  /** Without links, it is a rank contribution to a page. */
  static class Page implements Writable {
    double rank;
    long[] links;

    Page() {}

    Page(double rank, long[] links) {
      this.rank = rank;
      this.links = links;
    }

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeDouble(rank);
      out.writeInt(links == null ? -1 : links.length);
      for (int i = 0; links != null && i < links.length; i++) {
        out.writeLong(links[i]);
      }
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      rank = in.readDouble();
      int count = in.readInt();
      links = count < 0 ? null : new long[count];
      for (int i = 0; i < count; i++) {
        links[i] = in.readLong();
      }
    }

    @Override
    public String toString() {
      return Double.toString(rank);
    }
  }

  static class Link extends Mapper<LongWritable, Text, LongWritable, Page> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      List<String> pages = Jobs.splitWords(line);
      long to = Long.parseLong(pages.get(1));
      context.write(new LongWritable(Long.parseLong(pages.get(0))), new Page(1, new long[] {to}));
      context.write(new LongWritable(to), new Page(1, new long[0]));
    }
  }

  static class Collect extends Reducer<LongWritable, Page, LongWritable, Page> {
    @Override
    protected void reduce(LongWritable id, Iterable<Page> values, Context context)
        throws IOException, InterruptedException {
      LongStream.Builder links = LongStream.builder();
      values.forEach(value -> Arrays.stream(value.links).forEach(links));
      context.write(id, new Page(1, links.build().toArray()));
    }
  }

  static class Spread extends Mapper<LongWritable, Page, LongWritable, Page> {
    @Override
    protected void map(LongWritable id, Page page, Context context) throws IOException, InterruptedException {
      for (long to : page.links) {
        context.write(new LongWritable(to), new Page(page.rank / page.links.length, null));
      }
      context.write(id, page);
    }
  }

  static class Gather extends Reducer<LongWritable, Page, LongWritable, Page> {
    private double tolerance;

    @Override
    protected void setup(Context context) {
      tolerance = context.getConfiguration().getDouble("tolerance", 0.001);
    }

    @Override
    protected void reduce(LongWritable id, Iterable<Page> values, Context context)
        throws IOException, InterruptedException {
      Page before = null;
      double received = 0;
      for (Page value : values) {
        if (value.links == null) {
          received += value.rank;
        } else {
          before = new Page(value.rank, value.links);
        }
      }
      double rank = 0.15 + 0.85 * received;
      if (Math.abs(rank - before.rank) > tolerance) {
        context.getCounter("ranks", "moved").increment(1);
      }
      context.write(id, new Page(rank, before.links));
    }
  }

  public static void main(String[] arguments) throws Exception {
    Job job = Jobs.parse(arguments, LongWritable.class, Page.class);
    Configuration settings = new Configuration(job.getConfiguration());
    Path output = FileOutputFormat.getOutputPath(job);
    job.setMapperClass(Link.class);
    job.setReducerClass(Collect.class);
    for (int round = 0, rounds = settings.getInt("rounds", 100); ; round++) {
      Path pages = Jobs.useTemporaryOutput(job, output, "round-" + round);
      job.setOutputFormatClass(SequenceFileOutputFormat.class);
      Jobs.run(job);
      boolean moved = round == 0 || job.getCounters().findCounter("ranks", "moved").getValue() > 0;
      job = Jobs.create(settings, LongWritable.class, Page.class, output, pages);
      job.setInputFormatClass(SequenceFileInputFormat.class);
      if (!moved || round == rounds) {
        break;
      }
      job.setMapperClass(Spread.class);
      job.setReducerClass(Gather.class);
    }
    Jobs.run(job);
  }
}
