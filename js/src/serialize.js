/** @import {Numbers} from './parcel.js' */

/** `JSON.stringify` drops the sign of a zero, so this string holds its place. */
const NEGATIVE_ZERO = '\0-0';
/** Shorter arrays stay text, so that a message can show them. */
const FEWEST_ATTACHED = 65;
/** A plain array has places in the text, for messages, until it is so long that the text would be slow. */
const FEWEST_ATTACHED_IF_PLAIN = 1 << 16;
/** What glc reads of a program, as `glc schema` lists it. */
export const KEYS = new Set(
  `$schema formatVersion name description targets matrixProfiles cases passes feedback expected defines inputs uniforms
   userCode userCodeFile variableNames outputShape outputDtype customUniforms packedInputs packedOutput
   enableShapeUniforms outPackingScheme outTexUsage fragmentCode fragmentCodeFile vertexCode vertexCodeFile attributes
   schedule indices outputFormat host size samplers call time frames frameRate`.split(/\s+/),
);
const TENSOR_KEYS = ['inputs', 'expected'];

/**
 * Makes plain JSON of what `JSON.stringify` would lose.
 * @param {any} value
 */
function plain(value) {
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (Object.is(value, -0)) return NEGATIVE_ZERO;
  if (typeof value === 'bigint') return Number(value);
  if (ArrayBuffer.isView(value)) return Array.from(/** @type {Float32Array} */ (value));
  if (typeof value?.dataSync === 'function') return {shape: value.shape, dtype: value.dtype, data: value.dataSync()};
  return value;
}

/**
 * The array in one of the two types that glc takes, each value unchanged.
 * @param {any} array
 * @returns {Numbers}
 */
function widened(array) {
  if (Array.isArray(array)) return new Float64Array(array);
  const type = array[Symbol.toStringTag];
  if (type === 'Float32Array' || type === 'Float64Array') return array;
  if (type.startsWith('Big')) return Float64Array.from(array, Number);
  return array.BYTES_PER_ELEMENT < 4 ? new Float32Array(array) : new Float64Array(array);
}

/** @param {any} value */
function isLong(value) {
  if (ArrayBuffer.isView(value)) return /** @type {Numbers} */ (value).length >= FEWEST_ATTACHED;
  // Unlike `every`, it sees holes.
  return Array.isArray(value) && value.length >= FEWEST_ATTACHED_IF_PLAIN && value.findIndex(item => typeof item !== 'number') < 0;
}

/**
 * JSON in which typed arrays, NaN and TensorFlow.js tensors survive.
 * @param {unknown} value What stands under `key` in a program.
 * @param {string} [key]
 * @param {Numbers[]} [arrays] A tensor's long, flat array is added to these, and `"#N"` stands for it in the text.
 */
export function toJson(value, key = '', arrays = undefined) {
  const tensors = new WeakSet();
  const text = JSON.stringify(value, function (innerKey, converted) {
    // A `Buffer` has a `toJSON`.
    const inner = ArrayBuffer.isView(this[innerKey]) ? this[innerKey] : converted;
    const isInTensor = TENSOR_KEYS.includes(innerKey || key) || tensors.has(this);
    // An array's typed arrays are rows.
    if (arrays && isInTensor && !Array.isArray(this) && isLong(inner)) return `#${arrays.push(widened(inner)) - 1}`;
    const written = plain(inner);
    if (isInTensor && written && typeof written === 'object') tensors.add(written);
    return written;
  });
  return text?.replaceAll(JSON.stringify(NEGATIVE_ZERO), '-0.0');
}

/**
 * The text of a program file, from an object's fields and getters.
 * @param {any} program
 * @param {Numbers[]} [arrays] As in {@link toJson}.
 */
export function programText(program, arrays) {
  if (typeof program === 'function') throw new TypeError('a class or function is no program: give an instance');
  if (program === null || typeof program !== 'object') throw new TypeError(`${program} is no program`);
  // A class keeps fields of its own. Of a literal's other keys glc needs only the names, to see if one is misspelt.
  const isLiteral = Object.getPrototypeOf(Object.getPrototypeOf(program) ?? {}) === null;
  const keys = new Set([...Object.keys(program).filter(key => isLiteral || KEYS.has(key)), ...[...KEYS].filter(key => key in program)]);
  const isGiven = (/** @type {string} */ key) => program[key] != null && typeof program[key] !== 'function';
  const lines = [...keys].filter(isGiven).map(key => `  ${JSON.stringify(key)}: ${KEYS.has(key) ? toJson(program[key], key, arrays) : true}`);
  return `{\n${lines.join(',\n')}\n}\n`;
}
