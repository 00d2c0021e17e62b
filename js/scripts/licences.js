// Usage: node licences.js TARGET    Prints the licence of every crate that is linked into glc for that target.
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

/** @param {string[]} args */
const cargo = (...args) => execFileSync('cargo', [...args, '--locked'], {encoding: 'utf8', maxBuffer: 1 << 28});

const linked = new Set(cargo('tree', '--edges=normal', '--prefix=none', `--target=${process.argv[2]}`).split('\n').map(line => line.split(' ', 2).join(' ')));
for (const {name, version, license, source, manifest_path} of JSON.parse(cargo('metadata', '--format-version=1')).packages) {
  if (!source || !linked.has(`${name} v${version}`)) continue;
  console.log(`==== ${name} ${version}: ${license}\n`);
  const folder = path.dirname(manifest_path);
  const files = fs.readdirSync(folder, {recursive: true, withFileTypes: true});
  for (const file of files.filter(file => file.isFile() && /^(licen[cs]e|copying|notice)/i.test(file.name))) {
    console.log(fs.readFileSync(path.join(file.parentPath, file.name), 'utf8'));
  }
}
