import {Session} from 'node:inspector';
import {createRequire} from 'node:module';
import {fileURLToPath, pathToFileURL} from 'node:url';

/** Node.js says these of imports that a bundler would take. */
const LOADER_ERRORS = ['ERR_UNKNOWN_FILE_EXTENSION', 'ERR_MODULE_NOT_FOUND', 'ERR_UNSUPPORTED_DIR_IMPORT'];

/** @type {string[]} */
const urls = [];

/**
 * The path of tsx's `package.json`: the project's, the one on `NODE_PATH`, or that of glc's npm package.
 * @param {string} path
 */
function findTsx(path) {
  try {
    return createRequire(path).resolve('tsx/package.json');
  } catch {
    return process.env.GLC_TSX;
  }
}

/**
 * @param {string} tsx
 * @param {string} url
 */
async function importWith(tsx, url) {
  // The form of this API that `require` gives cannot find its own hooks.
  const entry = createRequire(tsx)(tsx).exports['./esm/api'].import.default;
  const {tsImport} = await import(new URL(entry, pathToFileURL(tsx)).href);
  return tsImport(url, {parentURL: import.meta.url, onImport: (/** @type {string} */ found) => urls.push(found)});
}

/**
 * Imports a module, through tsx if Node.js cannot by itself.
 * @param {string} path
 * @returns {Promise<any>}
 */
export async function load(path) {
  const [url, tsx] = [pathToFileURL(path).href, findTsx(path)];
  const isPlain = /\.[cm]?js$/i.test(path);
  if (tsx && !isPlain) return importWith(tsx, url);
  return import(url).catch(error => {
    if (tsx && LOADER_ERRORS.includes(error?.code)) return importWith(tsx, url);
    if (isPlain && error?.code !== LOADER_ERRORS[0]) throw error;
    throw Object.assign(error, {help: 'TypeScript needs a loader: run `npm install --save-dev tsx` in this project'});
  });
}

/** The user's scripts that have been loaded, where errors may lie and for `--watch`. */
export function loadedFiles() {
  // Only the inspector knows of ES modules too.
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({params}) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  const own = new URL('..', import.meta.url).href;
  const users = urls.filter(url => url.startsWith('file:') && !url.includes('node_modules') && !url.startsWith(own));
  return [...new Set(users.map(url => fileURLToPath(url)))];
}
