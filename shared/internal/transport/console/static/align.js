// Lines two texts up side by side.

/** @typedef {{before?: string, after?: string, same: boolean}} Pair */

/** Past this many comparisons, lines are paired in order instead of being matched. */
const MOST_CELLS = 1_000_000;

/**
 * Pairs the lines of a longest common subsequence, and the changed lines between them in order.
 * @param {string[]} before
 * @param {string[]} after
 * @param {(line: string) => string} essence what of a line counts
 * @returns {Pair[]}
 */
export function align(before, after, essence) {
  const [a, b] = [before.map(essence), after.map(essence)];
  /** @type {Pair[]} */
  const pairs = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...matches(a, b), [a.length, b.length]]) {
    while (i < nextI || j < nextJ) {
      const same = i < nextI && j < nextJ && a[i] === b[j];
      pairs.push({ before: i < nextI ? before[i++] : undefined, after: j < nextJ ? after[j++] : undefined, same });
    }
    if (i < a.length) pairs.push({ before: before[i++], after: after[j++], same: true });
  }
  return pairs;
}

/** @param {string[]} a @param {string[]} b @returns {Generator<[number, number]>} the indexes of matched lines */
function* matches(a, b) {
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) yield [start, start];
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) [endA, endB] = [endA - 1, endB - 1];

  const [n, m] = [endA - start, endB - start];
  if (n * m > 0 && n * m <= MOST_CELLS) {
    // longest[i][j] is how many lines match from the ith and the jth on.
    const longest = Array.from({ length: n + 1 }, () => new Uint16Array(m + 1));
    for (let i = n - 1; i >= 0; i--) {
      for (let j = m - 1; j >= 0; j--) {
        longest[i][j] = a[start + i] === b[start + j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < n && j < m; ) {
      if (a[start + i] === b[start + j]) yield [start + i++, start + j++];
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
  }
  while (endA < a.length) yield [endA++, endB++];
}
