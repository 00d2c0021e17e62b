import {programText, toJson} from '../serialize.js';

/** @import {Tensor} from './backend.js' */

/** The most that glc reads of a JSON file. */
const MOST_BYTES = 32 << 20;

/** @param {string} text */
export const bytesOf = text => new Blob([text]).size;

/**
 * A program's file and, if that would be too large, one beside it for each of its largest tensors.
 * @param {string} stem
 * @param {{inputs: Record<string, Tensor>, expected?: {data: number[]}}} program
 * @returns {Record<string, string> | undefined} Nothing if even one tensor alone is too large.
 */
export function filesOf(stem, program) {
  // Inputs go by position, since `a` and `A` are one file on some systems.
  const tensors = [
    ...Object.values(program.inputs).map((tensor, at) => ({tensor, file: `${stem}.input${at}.json`})),
    ...(program.expected ? [{tensor: program.expected, file: `${stem}.expected.json`}] : []),
  ];
  const texts = tensors.filter(({tensor}) => tensor.data).map(each => ({...each, text: toJson(each.tensor.data)}));
  if (texts.some(({text}) => text.length > MOST_BYTES)) return undefined;

  /** @type {Map<object, object>} */
  const replaced = new Map(texts.map(({tensor, file}) => [tensor, {...tensor, data: undefined, file}]));
  const write = () => programText({
    ...program,
    inputs: Object.fromEntries(Object.entries(program.inputs).map(([name, tensor]) => [name, replaced.get(tensor) ?? tensor])),
    expected: program.expected && (replaced.get(program.expected) ?? program.expected),
  });
  /** @type {Record<string, string>} */
  const beside = {};
  let room = MOST_BYTES - bytesOf(write());
  for (const {tensor, file, text} of texts.sort((a, b) => a.text.length - b.text.length)) {
    room -= text.length;
    if (room >= 0) replaced.delete(tensor);
    else beside[file] = text;
  }
  return {[`${stem}.json`]: write(), ...beside};
}
