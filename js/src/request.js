// From a call's arguments to the parcel for glc, and from its reply to the outcome.
import {fileURLToPath} from 'node:url';
import {GlcError} from './error.js';
import {givenOptions} from './options.js';
import {scriptsOf} from './scripts.js';
import {hasReference} from './reference.js';
import {programText, toJson} from './serialize.js';

/** @import {Diagnostic} from './error.js' */
/** @import {Numbers, Parcel} from './parcel.js' */

/** @param {any} value */
const pathOf = value => (typeof value === 'string' ? value : value instanceof URL ? fileURLToPath(value.href) : undefined);

/**
 * @param {any} tensor
 * @param {Numbers[]} arrays
 */
function inputWord(tensor, arrays) {
  const isBare = typeof tensor !== 'object' || ArrayBuffer.isView(tensor);
  return pathOf(tensor) ?? toJson(isBare ? {data: tensor} : tensor, 'inputs', arrays);
}

/**
 * @param {string} name
 * @param {any} value
 * @param {Numbers[]} arrays
 * @returns {string[]}
 */
function flagsOf(name, value, arrays) {
  const flag = `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
  /** @param {(value: any) => unknown} word */
  const assignments = word => Object.entries(value).filter(([, each]) => each !== undefined)
    .map(([key, each]) => `${flag.slice(0, -1)}=${key}=${word(each)}`);
  switch (name) {
    case 'inputs': return assignments(tensor => inputWord(tensor, arrays));
    case 'uniforms': return assignments(numbers => toJson(typeof numbers === 'number' ? [numbers] : numbers));
    case 'defines': return assignments(String);
    case 'samplers': return assignments(choices => Object.entries(choices).map(choice => choice.join('=')));
    case 'allow': case 'emit': case 'include': return [value].flat().map(each => `${flag}=${each}`);
    case 'sanitize': case 'matrix': return value ? [flag] : [];
    case 'crossCheck': return value ? [] : ['--no-cross-check'];
    case 'outputShape': return [`${flag}=[${value}]`];
    default: return [`${flag}=${value}`];
  }
}

/**
 * @param {string[]} command
 * @param {any} program An object or a path.
 * @param {object} options
 * @param {string[]} known The names of the options that the command has.
 * @returns {Parcel}
 */
export function requestFor(command, program, options, known) {
  /** @type {Numbers[]} */
  const arrays = [];
  const flags = givenOptions(options, known).flatMap(([name, value]) => flagsOf(name, value, arrays));
  const path = pathOf(program);
  const own = path === undefined && {program: programText(program, arrays), hasReference: hasReference(program)};
  return {message: {args: [...command, ...flags, '--', path ?? '-'], cwd: process.cwd(), ...own}, arrays};
}

/**
 * The same request, to have diagnostics name the user's file and line, if any of `shown` could.
 * Finding those takes time, so it is not done at first.
 * @param {Parcel} request
 * @param {Diagnostic[]} shown
 * @returns {Parcel | undefined}
 */
export function withScripts({message, arrays}, shown) {
  const scripts = message.program && shown.some(({codeLine}) => codeLine) ? scriptsOf(message.program) : [];
  return scripts.length > 0 ? {message: {...message, scripts}, arrays} : undefined;
}

/**
 * @param {Parcel} request
 * @param {Parcel} reply
 * @param {number} highestStatus The highest exit status that is no failure.
 * @returns {{ok: boolean, results: any[], arrays: Numbers[], diagnostics: Diagnostic[]}}
 */
export function outcomeOf(request, {message, arrays}, highestStatus) {
  // An object keeps fields of its own, so a key that resembles none of glc's is no slip.
  const isOwnField = (/** @type {Diagnostic} */ {code, severity}) => request.message.program && code === 'unknown-key' && severity === 'warning';
  const diagnostics = message.diagnostics.filter((/** @type {Diagnostic} */ found) => !isOwnField(found));
  if (message.status > highestStatus) throw new GlcError(message.status, diagnostics);
  return {ok: message.status === 0, results: message.results, arrays, diagnostics};
}
