import {mkdtemp, readFile, rm} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {basename, join} from 'node:path';
import {invoke} from './invoke.js';
import {OPTIONS, TEST_OPTIONS} from './options.js';

export {GlcError} from './error.js';

/**
 * A `GPGPUProgram` or any object with a program file's keys, or the path of such a file, a shader or a module.
 * @typedef {object | string | URL} Program
 */

/** @typedef {import('./error.js').Diagnostic} Diagnostic */
/** @typedef {import('./options.js').Options} Options */
/** @typedef {import('./options.js').RunOptions} RunOptions */
/** @typedef {import('./options.js').TestOptions} TestOptions */
/** @typedef {import('./options.js').TraceOptions} TraceOptions */
/** @typedef {import('./options.js').BuildOptions} BuildOptions */

/**
 * Computes on the CPU what a program should give, flat and in row-major order.
 * @callback Reference
 * @param {Record<string, {shape: number[], data: Float32Array}>} inputs
 * @param {Record<string, any>} uniforms One number is a number, and several are an array.
 * @returns {ArrayLike<number | boolean> | Promise<ArrayLike<number | boolean>>}
 */

/**
 * @typedef {object} Result
 * @property {number[]} shape
 * @property {'float32' | 'int32' | 'uint32' | 'bool'} dtype
 * @property {Float32Array | Int32Array | Uint32Array | Uint8Array} data
 * @property {Diagnostic[]} diagnostics
 */

/**
 * One case on one target.
 * @typedef {object} Test
 * @property {string} name
 * @property {string} file
 * @property {string | null} target
 * @property {'passed' | 'failed'} status
 * @property {string | null} renderer
 * @property {object[]} [matrix] The rows of `matrix`.
 * @property {{gpu: string, renderer: string | null, status: 'passed' | 'failed'}[]} [gpus] Where `gpu` names several.
 */

/**
 * @typedef {object} TraceEvent
 * @property {'assign' | 'read' | 'return' | 'output'} kind
 * @property {string} name
 * @property {string} type
 * @property {(number | boolean)[] | null} value
 * @property {string | null} file
 * @property {number | null} line
 * @property {number} [codeLine]
 * @property {number[]} [coords] Of a getter's read.
 */

/**
 * @param {{results: any[], arrays: any[], diagnostics: Diagnostic[]}} outcome
 * @returns {Result}
 */
function resultOf({results, arrays, diagnostics}) {
  const tensors = results.filter(result => 'array' in result);
  if (tensors.length !== 1) throw new TypeError('the module exports several programs: choose one with `case`');
  const [{shape, dtype, array}] = tensors;
  return {shape, dtype, data: arrays[array], diagnostics};
}

/**
 * Gives a browser's verdict and glc's warnings. A faulty program is a result here, not an exception.
 * @param {Program} program
 * @param {Options} [options]
 * @returns {Promise<{ok: boolean, diagnostics: Diagnostic[]}>}
 */
export async function check(program, options = {}) {
  const {ok, diagnostics} = await invoke({words: ['check'], options: OPTIONS, highestStatus: 1, locates: () => true}, program, options);
  return {ok, diagnostics};
}

/**
 * Runs one program. It rejects with a `GlcError` if there is no result.
 * @param {Program} program
 * @param {RunOptions} [options]
 * @returns {Promise<Result>}
 */
export async function run(program, options = {}) {
  return resultOf(await invoke({words: ['run'], options: [...OPTIONS, 'sanitize', 'pass']}, program, options));
}

/**
 * Compares each case with its `expected` or the program's `reference`. A failed test is a result here, not an exception.
 * @param {Program} program A path may also be a folder's.
 * @param {TestOptions} [options]
 * @returns {Promise<{ok: boolean, tests: Test[], diagnostics: Diagnostic[]}>}
 */
export async function test(program, options = {}) {
  const {ok, results, diagnostics} = await invoke({words: ['test'], options: TEST_OPTIONS, highestStatus: 1}, program, options);
  return {ok, tests: results.filter(result => 'status' in result), diagnostics};
}

/**
 * Runs one program, and lists each step that computes one element of its result.
 * @param {Program} program
 * @param {number[]} coords
 * @param {TraceOptions} [options]
 * @returns {Promise<Result & {events: TraceEvent[], total: number}>} `total` counts those past `traceLimit` too.
 */
export async function trace(program, coords, options = {}) {
  if (!Array.isArray(coords)) throw new TypeError('trace needs the coordinates of an element, such as [1, 2]');
  const outcome = await invoke({words: ['run', `--trace=[${coords}]`], options: [...OPTIONS, 'pass', 'traceLimit']}, program, options);
  const result = resultOf(outcome);
  /** @type {{events: TraceEvent[], total: number}} */
  const {events, total} = outcome.results.find(each => 'events' in each);
  // JSON has NaN and the infinities as strings.
  for (const event of events) event.value &&= event.value.map(scalar => (typeof scalar === 'string' ? Number(scalar) : scalar));
  return {...result, events, total};
}

/**
 * Gives the files of `glc build` by name: text, but bytes for SPIR-V.
 * @param {Program} program
 * @param {BuildOptions} [options]
 * @returns {Promise<{files: Record<string, string | Uint8Array>, diagnostics: Diagnostic[]}>}
 */
export async function build(program, options = {}) {
  const scratch = await mkdtemp(join(tmpdir(), 'glc-'));
  try {
    const {results, diagnostics} = await invoke({words: ['build', `--output=${scratch}`], options: [...OPTIONS, 'emit']}, program, options);
    const files = results.map(async ({file}) => [basename(file), await readFile(file, file.endsWith('.spv') ? null : 'utf8')]);
    return {files: Object.fromEntries(await Promise.all(files)), diagnostics};
  } finally {
    await rm(scratch, {recursive: true});
  }
}
