// Writes CSV as the sealfeed command does, so that no cell runs as a formula in a spreadsheet.

const FORMULA = /^(?:[\t\r]|[\p{White_Space}\p{Cc}]*[=+\-@＝＋－＠])/u;
const NEGATIVE_NUMBER = /^-\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?$/;

/** @param {string[]} cells @param {boolean} [quoteAll] */
export function csvLine(cells, quoteAll = false) {
  const written = cells.map((cell) => {
    const isFormula = FORMULA.test(cell) && !NEGATIVE_NUMBER.test(cell);
    // A spreadsheet that splits at semicolons or tabs must not find the start of a formula in the middle of a cell.
    return isFormula || quoteAll || /[,;\t"\r\n]/.test(cell) ? `"${isFormula ? "'" : ""}${cell.replaceAll('"', '""')}"` : cell;
  });
  return `${written.join(",")}\n`;
}
