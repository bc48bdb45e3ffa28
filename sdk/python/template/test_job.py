import sys
import unittest

sys.path.append(".mapwasm/sdk/python")

from job import total, words


class WordCount(unittest.TestCase):
    def test_splits_words(self):
        self.assertEqual(list(words(b"  to\tbe,")), [(b"to", 1), (b"be,", 1)])

    def test_sums_counts(self):
        self.assertEqual(list(total(b"to", iter([1, 2]))), [(b"to", 3)])
