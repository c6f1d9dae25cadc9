//! Small PDFs, written by hand so that their faults can be chosen.

/// One page for each content stream. `trailer` goes into the trailer's dictionary.
pub fn with_pages(contents: &[String], trailer: &str) -> Vec<u8> {
    let kids: String = (0..contents.len()).map(|at| format!("{} 0 R ", 4 + 2 * at)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 612 792] >>", contents.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".to_owned(),
    ];
    for content in contents {
        let stream = objects.len() + 2;
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> /Contents {stream} 0 R >>"
        ));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), String::new());
    for (at, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", at + 1);
    }
    let (size, start) = (objects.len() + 1, file.len());
    let end = format!("trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{start}\n%%EOF\n");
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{table}{end}").into_bytes()
}

/// A page's content: these lines, from its top.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    let shown: String = lines.into_iter().map(|line| format!("({line}) ' ")).collect();
    format!("BT /F 12 Tf 14 TL 50 750 Td {shown}ET")
}

/// Each page has 40 lines, such as "Line 3 of page 7".
pub fn numbered(pages: usize) -> Vec<u8> {
    let page = |page| lines((1..=40).map(|line| format!("Line {line} of page {page}, which tells how to brew tea.")));
    with_pages(&(1..=pages).map(page).collect::<Vec<_>>(), "")
}

pub fn saying(words: &str) -> Vec<u8> {
    with_pages(&[lines([words.to_owned()])], "")
}
