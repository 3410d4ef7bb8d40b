//! Scripts that unpack themselves.
//!
//! EKS must parse user data to merge it, so gzipping the whole is out. A plain ASCII script that
//! carries a compressed one is just another shell part to it.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use lzma_rust2::{CheckType, XzOptions, XzWriter};

use super::text::wrapped;
use crate::cloud::MAX_USER_DATA;

const SAMPLE: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// As readable as the format allows.
    Plain,
    /// gzip and base64.
    Gzip,
    /// xz and base 85, which is a tenth smaller again.
    Dense,
}

/// Base 85 uses the characters from this one on, and so no quote, `$` or `!`.
const BASE85_ZERO: u8 = b'*';
const BASE85_DECODER: &str = r#"LC_ALL=C awk 'BEGIN{for(i=0;i<85;i++)v[sprintf("%c",i+42)]=i}
{for(i=1;i<length($0);i+=5){n=0;for(j=0;j<5;j++)n=n*85+v[substr($0,i+j,1)];for(d=2^24;d>=1;d/=256)printf "%c",int(n/d)%256}}'"#;

/// An ASCII script that runs `script`. It unpacks beside itself, since `/tmp` may forbid running.
pub(super) fn self_extracting(script: &str, packing: Packing) -> String {
    let (decode, unpack, payload) = match packing {
        Packing::Dense => (BASE85_DECODER, "xz -d", base85(&xz(script.as_bytes()))),
        _ => ("base64 -d", "gzip -d", BASE64_STANDARD.encode(gzip(script.as_bytes()))),
    };
    format!(
        "#!/bin/bash\nset -euo pipefail\ntrap 'rm -f \"$0.x\"' EXIT\ninstall -m 700 /dev/null \"$0.x\"\n\
         {decode} <<'%' | {unpack} >\"$0.x\"\n{}%\n\"$0.x\"\n",
        wrapped(&payload)
    )
}

/// A script with `script` appended in compressed form, for where any bytes can travel.
/// Bottlerocket's bootstrap container has Python, and may have neither gzip nor xz.
pub(super) fn with_binary_tail(script: &str) -> Vec<u8> {
    const HEAD: &str = "#!/bin/bash\nset -euo pipefail\ns=$(mktemp)\n\
        tail -n +7 \"$0\" | python3 -c 'import lzma,sys;sys.stdout.buffer.write(lzma.open(sys.stdin.buffer).read())' >\"$s\"\n\
        chmod 700 \"$s\"\nexec \"$s\"\n";
    [HEAD.as_bytes(), &xz(script.as_bytes())].concat()
}

/// About how much of the user data `content` takes up once it is compressed. Its start stands for the rest.
pub(crate) fn packed_size(content: &[u8]) -> usize {
    let sample = &content[..content.len().min(SAMPLE)];
    (gzip(sample).len() * 4 / 3).min(sample.len()) * content.len() / sample.len().max(1)
}

/// Whether a mere start of `content` is already too much, so that there is no use in packing it all.
pub(crate) fn cannot_fit(content: &[u8]) -> bool {
    [SAMPLE, 4 * SAMPLE]
        .into_iter()
        .filter_map(|length| content.get(..length))
        .any(|start| xz(start).len() > MAX_USER_DATA)
}

/// The header carries no time, so the same bytes always give the same result.
pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    // Writing to a `Vec` cannot fail.
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut options = XzOptions::with_preset(9);
    options.check_type = CheckType::Crc32;
    // Text has no alignment to model, and no input is larger than this dictionary.
    (options.lzma_options.pb, options.lzma_options.lc, options.lzma_options.dict_size) = (0, 1, 1 << 20);
    let compress = || {
        let mut encoder = XzWriter::new(Vec::new(), options)?;
        encoder.write_all(bytes)?;
        encoder.finish()
    };
    compress().unwrap_or_default()
}

/// An xz stream is a whole number of four-byte words, so there is no padding to think of.
fn base85(bytes: &[u8]) -> String {
    let digits = |word: &[u8; 4]| {
        let number = u32::from_be_bytes(*word);
        [4, 3, 2, 1, 0].map(|place| char::from(BASE85_ZERO + (number / 85u32.pow(place) % 85) as u8))
    };
    bytes.as_chunks().0.iter().flat_map(digits).collect()
}
