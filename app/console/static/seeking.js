// Whether a browser lands on the time that it is given in a file. Where it does not, the server's copy is played.

const ID3_HEADER_BYTES = 10;
const HEAD_BYTES = 64;
const INDEXED = /^(RIFF|RF64|fLaC|....ftyp)/s;
const CONSTANT_RATE_MP3 = /^\xff.*Info/s; // In any other MP3, browsers estimate a time's place from the file's size.
const OGG_STREAM_START = "OggS\0\x02"; // Browsers play only the first stream of a chain.

const textOf = async (blob) => new TextDecoder("latin1").decode(await blob.arrayBuffer());

async function tagBytes(blob) {
  const header = new Uint8Array(await blob.slice(0, ID3_HEADER_BYTES).arrayBuffer());
  if (String.fromCharCode(...header.slice(0, 3)) !== "ID3") return 0;
  return ID3_HEADER_BYTES + header.slice(6).reduce((size, sevenBits) => 128 * size + sevenBits, 0);
}

// Resolves to the file if it can be trusted, or else to null.
export async function ifSeekable(blob) {
  const start = await tagBytes(blob);
  const head = await textOf(blob.slice(start, start + HEAD_BYTES));
  const isExact = head.startsWith(OGG_STREAM_START)
    ? !(await textOf(blob.slice(start + 1))).includes(OGG_STREAM_START)
    : INDEXED.test(head) || CONSTANT_RATE_MP3.test(head);
  return isExact ? blob : null;
}
