/** `JSON.stringify` drops the sign of a zero, so this string holds its place. */
const NEGATIVE_ZERO = '\0-0';

/**
 * Makes plain JSON of what `JSON.stringify` would lose.
 * @param {string} _key
 * @param {any} value
 */
function replacer(_key, value) {
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (Object.is(value, -0)) return NEGATIVE_ZERO;
  if (typeof value === 'bigint') return Number(value);
  if (ArrayBuffer.isView(value)) return Array.from(/** @type {Float32Array} */ (value));
  if (typeof value?.dataSync === 'function') return {shape: value.shape, dtype: value.dtype, data: value.dataSync()};
  return value;
}

/**
 * JSON in which typed arrays, NaN and TensorFlow.js tensors survive.
 * @param {unknown} value
 */
export function toJson(value) {
  return JSON.stringify(value, replacer)?.replaceAll(JSON.stringify(NEGATIVE_ZERO), '-0.0');
}

/**
 * The text of a program file, from an object's own fields and the getters of its classes.
 * @param {any} program
 */
export function programText(program) {
  if (typeof program === 'function') throw new TypeError('a class or function is no program: give an instance');
  if (program === null || typeof program !== 'object') throw new TypeError(`${program} is no program`);
  const fields = {...program};
  for (let type = Object.getPrototypeOf(program); type && type !== Object.prototype; type = Object.getPrototypeOf(type)) {
    for (const [key, {get}] of Object.entries(Object.getOwnPropertyDescriptors(type))) {
      if (get) fields[key] = program[key];
    }
  }
  const lines = Object.entries(fields).map(([key, value]) => `  ${toJson(key)}: ${toJson(value) ?? 'null'}`);
  return `{\n${lines.join(',\n')}\n}\n`;
}
