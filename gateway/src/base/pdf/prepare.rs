//! Rewrites the parts of a PDF that the library would misread.

use pdf_extract::content::{Content, Operation};
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream};

/// Those that place or show text. The library panics on some colours, which do not matter here.
const TEXT_OPERATORS: &str = "q Q cm Do BT ET Tc Tw Tz TL Tf Ts Tm Td TD T* Tj TJ";

pub fn document(document: &mut Document) {
    spell_out_widths(document);
    for stream in document.objects.values_mut().filter_map(|object| object.as_stream_mut().ok()) {
        let content = match stream.dict.get(b"Subtype").and_then(Object::as_name) {
            // The library would run its pixels as operators.
            Ok(b"Image") => Some(Vec::new()),
            Ok(b"Form") => stream.get_plain_content().ok().and_then(|content| text_only(&content)),
            _ => None,
        };
        content.into_iter().for_each(|content| stream.set_plain_content(content));
    }
}

/// None where the page is damaged.
pub fn page(document: &mut Document, id: ObjectId) -> Option<()> {
    let content = text_only(&document.get_page_content(id).ok()?)?;
    let stream = document.add_object(Stream::new(Dictionary::new(), content));
    document.get_dictionary_mut(id).ok()?.set("Contents", stream);
    Some(())
}

fn text_only(content: &[u8]) -> Option<Vec<u8>> {
    let mut operations = Vec::new();
    for mut operation in Content::decode(content).ok()?.operations {
        // The library passes over these two, which go to the next line and show a text.
        if let "'" | "\"" = &*operation.operator {
            operations.push(Operation::new("T*", Vec::new()));
            operations.push(Operation::new("Tj", Vec::from_iter(operation.operands.pop())));
        } else if TEXT_OPERATORS.split(' ').any(|name| name == operation.operator) {
            operations.push(operation);
        }
    }
    Content { operations }.encode().ok()
}

/// The library misreads the range form of a font's widths, and words then fall apart. So each range is written out.
fn spell_out_widths(document: &mut Document) {
    let fonts = document.objects.values_mut().filter_map(|object| object.as_dict_mut().ok());
    let mut apart = Vec::new();
    for widths in fonts.filter(|font| font.has(b"CIDSystemInfo")).filter_map(|font| font.get_mut(b"W").ok()) {
        apart.extend(widths.as_reference());
        spell_out(widths);
    }
    for id in apart {
        document.objects.get_mut(&id).into_iter().for_each(spell_out);
    }
}

fn spell_out(widths: &mut Object) {
    let Object::Array(entries) = widths else { return };
    let (mut rest, mut spelled) = (&entries[..], Vec::new());
    loop {
        rest = match rest {
            [Object::Integer(first), Object::Integer(last), width, rest @ ..] => {
                let count = last.saturating_sub(*first).clamp(0, u16::MAX.into()) as usize + 1;
                spelled.extend([Object::Integer(*first), Object::Array(vec![width.clone(); count])]);
                rest
            }
            [first, list, rest @ ..] => {
                spelled.extend([first.clone(), list.clone()]);
                rest
            }
            _ => break,
        };
    }
    *entries = spelled;
}
