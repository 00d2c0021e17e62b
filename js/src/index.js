import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdtemp, readFile, rm, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {basename, join} from 'node:path';
import {text} from 'node:stream/consumers';
import {fileURLToPath} from 'node:url';
import {binaryPath} from './binary.js';
import {programText, toJson} from './serialize.js';

/**
 * A `GPGPUProgram` or any object with a program file's keys, or the path of such a file or of a module.
 * @typedef {object | string | URL} Program
 */

/**
 * Each is the command-line flag of the same name.
 * @typedef {object} Options
 * @property {'webgl2' | 'webgl1'} [target]
 * @property {string} [profile]
 * @property {number} [maxTextureSize]
 * @property {'fragment' | 'compute'} [engine]
 * @property {string} [gpu]
 * @property {number} [timeout] In seconds.
 * @property {string} [case]
 * @property {string[]} [allow] The codes of warnings to silence.
 * @property {Record<string, unknown>} [inputs] Tensors, in any form that a program file takes, or typed arrays.
 * @property {Record<string, number | ArrayLike<number>>} [uniforms]
 */

/**
 * @typedef {object} Diagnostic
 * @property {'error' | 'warning'} severity
 * @property {string} code
 * @property {string} message
 * @property {string[]} help
 * @property {string | null} target
 * @property {string | null} file
 * @property {number | null} line
 * @property {number | null} column
 * @property {number} [codeLine] In `userCode`, counted from 1.
 * @property {number} [codeColumn]
 */

const FLAGS = ['target', 'profile', 'maxTextureSize', 'engine', 'gpu', 'timeout', 'case', 'allow'];
const ARRAYS = {float32: Float32Array, int32: Int32Array, bool: Uint8Array};

/** A command failed. */
export class GlcError extends Error {
  /**
   * @param {number | null} status
   * @param {Diagnostic[]} diagnostics
   * @param {string} otherOutput
   */
  constructor(status, diagnostics, otherOutput) {
    /** @param {Diagnostic} diagnostic */
    const describe = ({code, message, codeLine, help}) =>
      [`${code}${codeLine ? ` at line ${codeLine}` : ''}: ${message}`, ...help].join('\n  help: ');
    super(diagnostics.filter(({severity}) => severity === 'error').map(describe).join('\n') || otherOutput);
    this.name = 'GlcError';
    /** glc's exit status. */
    this.status = status;
    this.diagnostics = diagnostics;
  }
}

/**
 * Runs a command, and lets `read` see its results while its scratch folder is there.
 * @template T
 * @param {(scratch: string) => string[]} command
 * @param {Program} program
 * @param {Options} options
 * @param {number} highestStatus The highest exit status that is no failure.
 * @param {(results: any[], diagnostics: Diagnostic[]) => T | Promise<T>} read
 */
async function invoke(command, program, {inputs = {}, uniforms = {}, ...flags}, highestStatus, read) {
  const scratch = await mkdtemp(join(tmpdir(), 'glc-'));
  try {
    const args = [...command(scratch), '--format=json'];
    for (const [name, value] of Object.entries(flags).filter(([, value]) => value !== undefined)) {
      if (!FLAGS.includes(name)) throw new TypeError(`there is no option ${name}`);
      args.push(`--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}=${value}`);
    }
    for (const [number, [name, tensor]] of Object.entries(inputs).entries()) {
      await writeFile(join(scratch, `${number}.json`), toJson(tensor));
      args.push(`--input=${name}=${join(scratch, `${number}.json`)}`);
    }
    args.push(...Object.entries(uniforms).map(([name, value]) => `--uniform=${name}=${toJson(typeof value === 'number' ? [value] : value)}`));
    const path = program instanceof URL ? fileURLToPath(program) : typeof program === 'string' ? program : undefined;
    const source = path === undefined ? programText(program) : '';

    const child = spawn(binaryPath(), [...args, '--', path ?? '-'], {env: {GLC_NODE: process.execPath, ...process.env}});
    // If glc stops before it has read all, its own message says why.
    child.stdin.on('error', () => {}).end(source);
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    const objects = `${stdout}\n${stderr}`.split('\n').filter(line => line.startsWith('{')).map(line => JSON.parse(line));
    // A class keeps fields of its own, so a key that resembles none of glc's is no slip.
    const isOwnField = (/** @type {Diagnostic} */ found) => !path && found.code === 'unknown-key' && found.severity === 'warning';
    const diagnostics = objects.filter(object => 'severity' in object && !isOwnField(object));
    if (status === null || status > highestStatus) throw new GlcError(status, diagnostics, stderr);
    return await read(objects.filter(object => !('severity' in object)), diagnostics);
  } finally {
    await rm(scratch, {recursive: true});
  }
}

/**
 * Gives a browser's verdict and glc's warnings. A faulty program is a result here, not an exception.
 * @param {Program} program
 * @param {Options} [options]
 * @returns {Promise<{ok: boolean, diagnostics: Diagnostic[]}>}
 */
export function check(program, options = {}) {
  return invoke(() => ['check'], program, options, 1, (_, diagnostics) => ({
    ok: diagnostics.every(({severity}) => severity !== 'error'),
    diagnostics,
  }));
}

/**
 * Runs one program. It rejects with a {@link GlcError} if there is no result.
 * @param {Program} program
 * @param {Options & {sanitize?: boolean}} [options]
 * @returns {Promise<{shape: number[], dtype: 'float32' | 'int32' | 'bool',
 *   data: Float32Array | Int32Array | Uint8Array, diagnostics: Diagnostic[]}>}
 */
export function run(program, {sanitize = false, ...options} = {}) {
  return invoke(() => ['run', ...(sanitize ? ['--sanitize'] : [])], program, options, 0, (results, diagnostics) => {
    if (results.length !== 1) throw new TypeError('the module exports several programs: choose one with `case`');
    const [{shape, dtype, data}] = results;
    return {shape, dtype, data: new ARRAYS[/** @type {'float32'} */ (dtype)](data.map(Number)), diagnostics};
  });
}

/**
 * Gives the files of `glc build` by name: text, but bytes for SPIR-V.
 * @param {Program} program
 * @param {Options & {emit?: ('frag' | 'vert' | 'manifest' | 'js' | 'tfjs' | 'wgsl' | 'spirv')[]}} [options]
 * @returns {Promise<{files: Record<string, string | Uint8Array>, diagnostics: Diagnostic[]}>}
 */
export function build(program, {emit = [], ...options} = {}) {
  /** @param {string} scratch */
  const command = scratch => ['build', `--output=${join(scratch, 'built')}`, ...emit.map(kind => `--emit=${kind}`)];
  return invoke(command, program, options, 0, async (written, diagnostics) => {
    const files = written.map(async ({file}) => [basename(file), await readFile(file, file.endsWith('.spv') ? null : 'utf8')]);
    return {files: Object.fromEntries(await Promise.all(files)), diagnostics};
  });
}
