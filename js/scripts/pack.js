// Usage: node pack.js BINARY LICENCES OUT_DIR
// Packs the binary as a package for this platform, and `glc-toolchain` as one that depends on it.
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';
import {platformPackage} from '../src/binary.js';

const [binary, licences, out] = process.argv.slice(2).map(argument => path.resolve(argument));
const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
const main = fs.mkdtempSync(path.join(os.tmpdir(), 'glc-pack-'));
const platform = path.join(main, 'node_modules', platformPackage);

/**
 * @param {string} folder
 * @param {object} description
 */
function pack(folder, description) {
  fs.copyFileSync(path.join(root, '../LICENSE'), path.join(folder, 'LICENSE'));
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify(description, null, 2));
  execFileSync('npm', ['pack', '--silent', '--pack-destination', out], {cwd: folder, stdio: 'inherit'});
}

fs.cpSync(binary, path.join(platform, 'glc'));
fs.cpSync(licences, path.join(platform, path.basename(licences)));
const {version, license} = manifest;
pack(platform, {name: platformPackage, version, license, description: 'The glc binary', os: [process.platform], cpu: [process.arch]});

for (const folder of ['bin', 'src']) fs.cpSync(path.join(root, folder), path.join(main, folder), {recursive: true});
fs.copyFileSync(path.join(root, '../docs/javascript.md'), path.join(main, 'README.md'));
const declarations = path.join(main, 'declarations');
execFileSync('npx', ['tsc', '--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--outDir', declarations], {cwd: root, stdio: 'inherit'});
fs.renameSync(path.join(declarations, 'src'), path.join(main, 'types'));
// Bundling this platform's package lets the tarball be installed by itself, with no registry.
const dependencies = {optionalDependencies: {[platformPackage]: version}, bundleDependencies: [platformPackage]};
pack(main, {...manifest, ...dependencies, scripts: undefined, devDependencies: undefined});
fs.rmSync(main, {recursive: true});
