import java.util.Collections;
import java.util.StringTokenizer;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Spark's own word count and sort, with sorted output: SparkJobs wordcount|sort INPUT OUTPUT */
public class SparkJobs {
  public static void main(String[] arguments) {
    SparkConf settings =
        new SparkConf()
            .setAppName(arguments[0])
            .set("spark.executor.memory", "2g")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.hadoop.fs.local.block.size", Integer.toString(128 << 20));
    try (JavaSparkContext spark = new JavaSparkContext(settings)) {
      JavaRDD<String> lines = spark.textFile(arguments[1]);
      (arguments[0].equals("sort") ? sort(lines) : count(lines)).saveAsTextFile(arguments[2]);
    }
  }

  static JavaRDD<String> sort(JavaRDD<String> lines) {
    return lines.mapToPair(line -> new Tuple2<>(line, true)).sortByKey(true, 32).keys();
  }

  static JavaRDD<String> count(JavaRDD<String> lines) {
    return lines
        .flatMap(line -> Collections.list(new StringTokenizer(line)).iterator())
        .mapToPair(word -> new Tuple2<>((String) word, 1L))
        .reduceByKey(Long::sum)
        .sortByKey()
        .map(pair -> pair._1 + "\t" + pair._2);
  }
}
