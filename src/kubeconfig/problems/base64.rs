//! Tells whether kubectl can decode a certificate or a key, without decoding it.

/// As Go decodes it: padded, with line breaks anywhere.
pub fn is_base64(text: &str) -> bool {
    let is_break = |byte: u8| (byte == b'\n') | (byte == b'\r');
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/');
    let unpadded = text.trim_end_matches(['=', '\n', '\r']);
    let padding = text[unpadded.len()..].matches('=').count();
    // With no early exit this loop vectorises, and certificates are most of a file.
    let (has_stray, digits) = unpadded
        .bytes()
        .fold((false, 0_u8), |(has_stray, digits), byte| {
            (
                has_stray | !(is_digit(byte) | is_break(byte)),
                digits.wrapping_add(is_digit(byte).into()),
            )
        });
    !has_stray && padding <= 2 && (usize::from(digits) + padding).is_multiple_of(4)
}
