//! Text files as editors and PowerShell save them: UTF-8 with or without a BOM, or UTF-16 with one.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16LittleEndian,
    Utf16BigEndian,
}

/// The text without its BOM, or the number of the first line that is not valid. Owned bytes in plain
/// UTF-8 are not copied.
pub fn decode<'a>(bytes: impl Into<Cow<'a, [u8]>>) -> Result<(String, Encoding), usize> {
    let bytes = bytes.into();
    let (text, encoding) = match &*bytes {
        [0xFF, 0xFE, rest @ ..] => (utf16(rest, u16::from_le_bytes), Encoding::Utf16LittleEndian),
        [0xFE, 0xFF, rest @ ..] => (utf16(rest, u16::from_be_bytes), Encoding::Utf16BigEndian),
        [0xEF, 0xBB, 0xBF, rest @ ..] => (utf8(rest.to_vec()), Encoding::Utf8WithBom),
        _ => (utf8(bytes.into_owned()), Encoding::Utf8),
    };
    Ok((text?, encoding))
}

pub fn encode(text: String, encoding: Encoding) -> Vec<u8> {
    let units = || [0xFEFF].into_iter().chain(text.encode_utf16());
    match encoding {
        Encoding::Utf8 => text.into_bytes(),
        Encoding::Utf8WithBom => format!("\u{FEFF}{text}").into_bytes(),
        Encoding::Utf16LittleEndian => units().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16BigEndian => units().flat_map(u16::to_be_bytes).collect(),
    }
}

pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    let before = bytes.iter().take(offset);
    1 + before.filter(|byte| **byte == b'\n').count()
}

fn utf8(bytes: Vec<u8>) -> Result<String, usize> {
    String::from_utf8(bytes)
        .map_err(|error| line_at(error.as_bytes(), error.utf8_error().valid_up_to()))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, usize> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| line_at(text.as_bytes(), text.len()))?);
    }
    if odd.is_empty() {
        Ok(text)
    } else {
        Err(line_at(text.as_bytes(), text.len()))
    }
}
