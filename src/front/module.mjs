// Evaluates the module named by the first argument and writes a report, as JSON, to the file named
// by the second. The standard streams are left to the module, which may print what it likes.
import {writeFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {pathToFileURL} from 'node:url';

const [modulePath, reportPath] = process.argv.slice(1);

/**
 * Makes plain JSON of what `JSON.stringify` would lose.
 * @param {string} _key
 * @param {any} value
 */
function replacer(_key, value) {
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (typeof value === 'bigint') return Number(value);
  if (ArrayBuffer.isView(value)) return Array.from(/** @type {Float32Array} */ (value));
  if (typeof value?.dataSync === 'function') return {shape: value.shape, dtype: value.dtype, data: value.dataSync()};
  return value;
}

/**
 * A program's own fields, and the getters of its classes.
 * @param {any} program
 */
function fieldsOf(program) {
  if (typeof program === 'function') throw new TypeError('the export is a class or function: export an instance');
  if (program === null || typeof program !== 'object') throw new TypeError(`the export is ${program}, not a program`);
  const fields = {...program};
  for (let type = Object.getPrototypeOf(program); type && type !== Object.prototype; type = Object.getPrototypeOf(type)) {
    for (const [key, {get}] of Object.entries(Object.getOwnPropertyDescriptors(type))) {
      if (get) fields[key] = program[key];
    }
  }
  return fields;
}

async function evaluate() {
  const namespace = await import(pathToFileURL(modulePath).href);
  if (!('default' in namespace)) throw new TypeError('the module has no default export');
  // CommonJS that was compiled from an ES module keeps its default export one level down.
  const exported = await (namespace.default?.__esModule ? namespace.default.default : namespace.default);
  const programs = Array.isArray(exported) ? exported : [exported];
  return {
    isArray: Array.isArray(exported),
    programs: programs.map(program => JSON.stringify(fieldsOf(program), replacer, 1)),
    files: Object.keys(createRequire(modulePath).cache),
  };
}

/** @param {any} error */
const describe = error => ({error: String(error), stack: String(error?.stack ?? '')});

writeFileSync(reportPath, JSON.stringify(await evaluate().catch(describe)));
// Timers and sockets that the module left open must not keep glc waiting.
process.exit(0);
