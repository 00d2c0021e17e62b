// Usage: node pack.js OUT_DIR PLATFORM=FOLDER...    A platform is such as `linux-x64`, and its folder has its binary.
// Packs a package for each, and `glc-toolchain` as one that depends on whichever fits.
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';
import {buildSync} from 'esbuild';
import {binaryName, packageFor} from '../src/binary.js';

const [out, platforms] = [path.resolve(process.argv[2]), process.argv.slice(3).map(argument => argument.split(/=(.*)/))];
const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'glc-pack-'));
process.on('exit', () => fs.rmSync(scratch, {recursive: true}));
const [main, declarations] = ['main', 'declarations'].map(name => path.join(scratch, name));

/**
 * @param {string} folder
 * @param {object} description
 */
function pack(folder, description) {
  fs.copyFileSync(path.join(root, '../LICENSE'), path.join(folder, 'LICENSE'));
  // Yarn would otherwise keep the package zipped, where nothing can be executed.
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({...description, preferUnplugged: true}, null, 2));
  execFileSync('npm', ['pack', '--silent', '--pack-destination', out], {cwd: folder, stdio: 'inherit'});
}

/** Each module again in `cjs`, for Jest's `require`. They stay apart, since one is the script of a thread. */
function writeCommonJs() {
  buildSync({
    entryPoints: [path.join(root, 'src/**/*.js')],
    outdir: path.join(main, 'cjs'),
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    define: {'import.meta.url': 'moduleUrl'},
    banner: {js: "'use strict';\nconst moduleUrl = require('node:url').pathToFileURL(__filename).href;"},
  });
  fs.writeFileSync(path.join(main, 'cjs/package.json'), JSON.stringify({type: 'commonjs'}));
}

function writeTypes() {
  const flags = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', declarations];
  execFileSync('npx', ['tsc', ...flags], {cwd: root, stdio: 'inherit'});
  for (const folder of ['src', 'cjs']) fs.cpSync(path.join(declarations, 'src'), path.join(main, folder), {recursive: true});
}

/** `main` and `typesVersions` are for resolvers that know nothing of `exports`, such as TypeScript's `node10`. */
function entryPoints() {
  const [exports, types] = [{...manifest.exports}, /** @type {Record<string, string[]>} */ ({})];
  for (const [name, file] of Object.entries(manifest.exports).filter(([, file]) => file.endsWith('.js'))) {
    const commonJs = file.replace('src', 'cjs');
    exports[name] = {import: file, default: commonJs};
    if (name !== '.') types[name.slice(2)] = [commonJs.replace(/js$/, 'd.ts')];
  }
  return {exports, main: './cjs/index.js', typesVersions: {'*': types}};
}

const {version, license} = manifest;
for (const [platform, folder] of platforms) {
  const [[system, cpu], own] = [platform.split('-'), path.join(scratch, platform)];
  for (const name of [binaryName(system), 'THIRD-PARTY-LICENSES']) fs.cpSync(path.join(folder, name), path.join(own, name));
  const libc = system === 'linux' ? ['glibc'] : undefined;
  pack(own, {name: packageFor(platform), version, license, description: 'The glc binary', os: [system], cpu: [cpu], libc});
}

const optionalDependencies = Object.fromEntries(platforms.map(([platform]) => [packageFor(platform), version]));
for (const folder of ['bin', 'src']) fs.cpSync(path.join(root, folder), path.join(main, folder), {recursive: true});
fs.copyFileSync(path.join(root, '../docs/javascript.md'), path.join(main, 'README.md'));
fs.copyFileSync(path.join(root, '../docs/api.md'), path.join(main, 'api.md'));
writeCommonJs();
writeTypes();
pack(main, {...manifest, ...entryPoints(), optionalDependencies, scripts: undefined, devDependencies: undefined});
