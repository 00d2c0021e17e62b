// What glc and JavaScript say to each other: a mark, a line of JSON, and the bytes of the typed arrays that it lists.
// The other end is src/io/parcel.rs.

/** @typedef {Float32Array | Float64Array | Int32Array | Uint32Array | Uint8Array} Numbers */
/** @typedef {{message: any, arrays: Numbers[]}} Parcel */

/** Other lines are passed over, so a module may print what it likes. */
const MARK = '\x1eglc';
const NEWLINE = 10;
const ARRAYS = {Float32Array, Float64Array, Int32Array, Uint32Array, Uint8Array};

/**
 * @param {import('node:stream').Writable} stream
 * @param {Parcel} parcel
 */
export function send(stream, {message, arrays}) {
  const listed = arrays.map(array => ({type: array[Symbol.toStringTag], length: array.length}));
  stream.cork();
  stream.write(`\n${MARK}${JSON.stringify({message, arrays: listed})}\n`);
  for (const array of arrays) stream.write(bytesOf(array));
  stream.uncork();
}

/**
 * Calls `take` with each parcel that comes.
 * @param {import('node:stream').Readable} stream
 * @param {(parcel: Parcel) => void} take
 */
export function receive(stream, take) {
  const reader = read(take);
  reader.next();
  stream.on('data', chunk => reader.next(chunk));
}

/** @param {Numbers} array */
function bytesOf(array) {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/**
 * It is resumed with each chunk, and copies an array's bytes straight to their place.
 * @param {(parcel: Parcel) => void} take
 * @returns {Generator<void, never, Buffer>}
 */
function* read(take) {
  let chunk = yield;
  for (;;) {
    const pieces = [];
    for (; !chunk.includes(NEWLINE); chunk = yield) pieces.push(chunk);
    const end = chunk.indexOf(NEWLINE);
    const line = Buffer.concat([...pieces, chunk.subarray(0, end)]).toString();
    chunk = chunk.subarray(end + 1);
    if (!line.startsWith(MARK)) continue;

    /** @type {{message: unknown, arrays: {type: keyof ARRAYS, length: number}[]}} */
    const {message, arrays: listed} = JSON.parse(line.slice(MARK.length));
    const arrays = listed.map(({type, length}) => new ARRAYS[type](length));
    for (let rest of arrays.map(bytesOf)) {
      while (rest.length > 0) {
        if (chunk.length === 0) chunk = yield;
        const copied = chunk.copy(rest);
        [rest, chunk] = [rest.subarray(copied), chunk.subarray(copied)];
      }
    }
    take({message, arrays});
  }
}
