// Lists the most frequent words with their counts. Ties are broken by byte order.

import { int, job, lines, text, type Pairs } from "mapwasm";

function* splitWords(line: string): Pairs<string, number> {
  for (const word of line.match(/[^ \t\f]+/g) ?? []) yield [word, 1];
}

class TopWords {
  private readonly best: [string, number][] = [];

  constructor(private readonly count: number) {}

  reduce(word: string, counts: Iterable<number>): void {
    const total = [...counts].reduce((a, b) => a + b);
    let index = this.best.length;
    while (index > 0 && this.best[index - 1][1] < total) index--;
    this.best.splice(index, 0, [word, total]);
    this.best.length = Math.min(this.best.length, this.count);
  }

  finish(): Pairs<string, number> {
    return this.best;
  }
}

export default job(
  { count: { type: int, default: 10, help: "How many words to list." } },
  ({ count }) =>
    lines(text)
      .map([text, int], splitWords)
      .combine((a, b) => a + b)
      .reducers(1, { fixed: true })
      .reduceWith([text, int], new TopWords(count))
      .write(),
);
