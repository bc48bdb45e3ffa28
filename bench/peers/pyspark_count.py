"""Word count on PySpark's RDD: pyspark_count.py INPUT OUTPUT"""

import operator
import sys

from pyspark import RDD, SparkContext

words = SparkContext().textFile(sys.argv[1]).flatMap(str.split)
pairs: RDD[tuple[str, int]] = words.map(lambda word: (word, 1))
counts: RDD[tuple[str, int]] = pairs.reduceByKey(operator.add).sortByKey()
counts.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(sys.argv[2])
