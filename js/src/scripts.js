import {readFileSync} from 'node:fs';
import {Session} from 'node:inspector';
import {dirname, isAbsolute, sep} from 'node:path';
import {fileURLToPath} from 'node:url';

const MOST_SCRIPTS = 8;
/** Shorter pieces of code occur everywhere. */
const SHORTEST_PIECE = 8;

/** The user's scripts. The stack would miss a class's own file, and only the inspector sees into Jest and Vitest. */
function loadedScripts() {
  /** @type {string[]} */
  const urls = [];
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({params}) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  const own = dirname(fileURLToPath(import.meta.url)) + sep;
  const paths = urls.filter(url => !url.includes('node_modules')).map(url => (url.startsWith('file:///') ? fileURLToPath(url) : url));
  return [...new Set(paths)].filter(path => isAbsolute(path) && !path.startsWith(own));
}

/** @param {string} path */
function textOf(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return ''; // A script's name need not be a file's.
  }
}

/**
 * The files that may hold the templates of a program's code, the likeliest first.
 * @param {string} programText
 */
export function scriptsOf(programText) {
  const code = programText.split('\n').filter(line => /^\s*"(\w+Code|passes)":/.test(line)).join('\n');
  // Numbers are what templates most often fill in.
  const pieces = [...new Set(code.split(/\\.|["\n]|\d+/).map(piece => piece.trim()))].filter(piece => piece.length >= SHORTEST_PIECE);
  // Of files with the same code, the one nearest to the call wins.
  const stack = String(new Error().stack);
  const scored = loadedScripts().map(path => {
    const text = textOf(path);
    return {path, score: pieces.filter(piece => text.includes(piece)).join('').length, distance: (stack + path).indexOf(path)};
  });
  const ranked = scored.filter(({score}) => score > 0).sort((a, b) => b.score - a.score || a.distance - b.distance);
  return ranked.slice(0, MOST_SCRIPTS).map(({path}) => path);
}
