//! Joins the segments of an unencrypted HLS playlist into one file.

use m3u8_rs::{AlternativeMediaType, ByteRange, KeyMethod, MasterPlaylist, MediaPlaylist, MediaSegment, Playlist};
use url::Url;

use crate::base::address::resolve;
use crate::base::error::{Code, Error, Result};
use crate::recipes::files::fetch::{Fetcher, Outgoing};
use crate::recipes::files::transfer::{Fetched, Sink, Transfer};

const MAX_PLAYLIST_BYTES: u64 = 16 << 20;

#[derive(Debug, PartialEq)]
struct Segment {
    url: Url,
    /// First and last byte.
    range: Option<(u64, u64)>,
}

pub fn for_other_tools(why: &str) -> Error {
    Code::GrabFailed.error(why).with_hint(
        "Give its address to ffmpeg or yt-dlp, with the page as Referer. A stream under DRM cannot be saved.",
    )
}

async fn read_playlist(mut transfer: Transfer<'_>, start: &[u8]) -> Result<(Url, Playlist)> {
    let mut text = Vec::new();
    transfer.write_to(start, &mut text, MAX_PLAYLIST_BYTES).await?;
    Ok((transfer.url.clone(), parse(&text)?))
}

fn parse(bytes: &[u8]) -> Result<Playlist> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim().to_owned() + "\n";
    m3u8_rs::parse_playlist_res(text.as_bytes()).map_err(|_| Code::GrabFailed.error("The playlist cannot be read."))
}

/// The best variant's address, and that of its sound where that comes apart.
fn best_variant(base: &Url, master: &MasterPlaylist) -> Result<(Url, Option<Url>)> {
    let playable = master.variants.iter().filter(|variant| !variant.is_i_frame);
    let best = playable
        .max_by_key(|variant| variant.bandwidth)
        .ok_or_else(|| Code::GrabFailed.error("The playlist lists no stream."))?;
    let sounds = master
        .alternatives
        .iter()
        .filter(|each| each.media_type == AlternativeMediaType::Audio && Some(&each.group_id) == best.audio.as_ref());
    let sound = sounds.max_by_key(|each| each.default).and_then(|each| resolve(base.as_str(), each.uri.as_ref()?).ok());
    Ok((resolve(base.as_str(), &best.uri)?, sound))
}

/// The server does not have such a segment, and a player passes over it.
fn is_gap(segment: &MediaSegment) -> bool {
    segment.unknown_tags.iter().any(|tag| tag.tag == "X-GAP")
}

fn segments(base: &Url, playlist: &MediaPlaylist) -> Result<Vec<Segment>> {
    let (mut all, mut next_byte, mut header) = (Vec::new(), 0u64, None);
    let bounds = |range: &ByteRange, default: u64| {
        let first = range.offset.unwrap_or(default);
        (first, first.saturating_add(range.length.max(1) - 1))
    };
    for segment in &playlist.segments {
        if segment.key.as_ref().is_some_and(|key| key.method != KeyMethod::None) {
            return Err(for_other_tools("This stream is encrypted."));
        }
        if let Some(map) = segment.map.as_ref().filter(|map| header.replace(*map) != Some(*map)) {
            all.push(Segment {
                url: resolve(base.as_str(), &map.uri)?,
                range: map.byte_range.as_ref().map(|range| bounds(range, 0)),
            });
        }
        let range = segment.byte_range.as_ref().map(|range| bounds(range, next_byte));
        next_byte = range.map_or(0, |(_, last)| last.saturating_add(1));
        if !is_gap(segment) {
            all.push(Segment { url: resolve(base.as_str(), &segment.uri)?, range });
        }
    }
    if all.is_empty() { Err(Code::GrabFailed.error("The playlist lists no segment.")) } else { Ok(all) }
}

pub async fn join(
    fetcher: &mut Fetcher<'_>,
    request: &Outgoing,
    first: Transfer<'_>,
    start: &[u8],
    sink: &mut dyn Sink,
) -> Result<Fetched> {
    let name = first.name();
    let (mut base, mut playlist) = read_playlist(first, start).await?;
    let mut notes = Vec::new();
    if let Playlist::MasterPlaylist(master) = &playlist {
        let (variant, sound) = best_variant(&base, master)?;
        notes.extend(
            sound.map(|sound| format!("Its sound comes apart: grab {sound} too, and join the two with ffmpeg.")),
        );
        let transfer = fetcher.fetch(request.to(variant)).await?;
        transfer.require_file(&[])?;
        (base, playlist) = read_playlist(transfer, &[]).await?;
    }
    let Playlist::MediaPlaylist(playlist) = playlist else {
        return Err(Code::GrabFailed.error("The playlist leads only to further playlists."));
    };
    if !playlist.end_list {
        notes.push("The stream is live, so this is only what its playlist held.".into());
    }
    let gaps = playlist.segments.iter().filter(|segment| is_gap(segment)).count();
    notes.extend((gaps > 0).then(|| format!("The playlist marks {gaps} of its segments as missing.")));
    let (segments, mut bytes) = (segments(&base, &playlist)?, 0);
    for (nth, segment) in segments.iter().enumerate() {
        let placed = |mut error: Error| {
            error.message = format!("Segment {} of {}: {}", nth + 1, segments.len(), error.message);
            error
        };
        bytes += append(fetcher, request, segment, sink).await.map_err(placed)?;
        sink.expect(bytes * segments.len() as u64 / (nth as u64 + 1));
    }
    let packed = ["aac", "mp3"].into_iter().find(|ending| segments[0].url.path().ends_with(&format!(".{ending}")));
    let (ending, mime) = match packed {
        _ if playlist.segments[0].map.is_some() => ("mp4", "video/mp4"),
        Some("aac") => ("aac", "audio/aac"),
        Some(_) => ("mp3", "audio/mpeg"),
        None => ("ts", "video/mp2t"),
    };
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    Ok(Fetched {
        name: format!("{stem}.{ending}"),
        mime: mime.into(),
        bytes,
        note: (!notes.is_empty()).then(|| notes.join(" ")),
    })
}

async fn append(fetcher: &mut Fetcher<'_>, request: &Outgoing, segment: &Segment, sink: &mut dyn Sink) -> Result<u64> {
    let mut request = request.to(segment.url.clone());
    if let Some((first, last)) = segment.range {
        request.headers =
            request.headers.with("Range", &format!("bytes={first}-{last}")).with("Accept-Encoding", "identity");
    }
    let mut transfer = fetcher.fetch(request).await?;
    transfer.require_file(&["segment.mp4"])?;
    if segment.range.is_some() && transfer.head.status != 206 {
        return Err(Code::GrabFailed.error("The server does not serve the byte ranges that the playlist names."));
    }
    transfer.write_to(&[], sink, u64::MAX).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(lines: &str) -> Result<Vec<String>> {
        let Playlist::MediaPlaylist(playlist) =
            parse(format!("\u{feff}#EXTM3U\r\n#EXT-X-TARGETDURATION:4\r\n{}", lines.replace(' ', "\r\n")).as_bytes())?
        else {
            panic!("not a media playlist");
        };
        let segments = segments(&Url::parse("http://a/v/list.m3u8").unwrap(), &playlist)?;
        Ok(segments.iter().map(|segment| format!("{} {:?}", segment.url.path(), segment.range)).collect())
    }

    #[test]
    fn ranges_follow_one_another_after_one_header() {
        let map = "#EXT-X-MAP:URI=\"/init\",BYTERANGE=\"5@0\"";
        let lines = format!(
            "#EXT-X-KEY:METHOD=NONE {map} #EXTINF:4, #EXT-X-BYTERANGE:10@5 all {map} #EXTINF:4, #EXT-X-BYTERANGE:3 all"
        );
        assert_eq!(listed(&lines).unwrap(), ["/init Some((0, 4))", "/v/all Some((5, 14))", "/v/all Some((15, 17))"]);
    }

    #[test]
    fn a_gap_is_passed_over() {
        assert_eq!(
            listed("#EXTINF:4, a #EXT-X-GAP #EXTINF:4, b #EXTINF:4, #EXT-X-GAP c #EXTINF:4, d").unwrap(),
            ["/v/a None", "/v/d None"]
        );
    }

    #[test]
    fn a_key_anywhere_refuses_the_whole() {
        let refusal = listed("#EXTINF:4, a #EXT-X-KEY:METHOD=AES-128,URI=\"k\" #EXTINF:4, b").unwrap_err();
        assert!(refusal.message.contains("encrypted"));
    }
}
