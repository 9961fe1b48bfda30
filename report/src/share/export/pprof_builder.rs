//! Fills the tables of a pprof profile, each entry once, and writes it with the sample types of Go's
//! mutex profile.

use std::io::{self, Write};

use evtrace_analysis::MethodInfo;
use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::pprof_proto::{Function, Label, Line, Location, Profile, Sample, ValueType};
use crate::terminal;

pub(crate) struct ProfileBuilder {
    profile: Profile,
    strings: FxHashMap<String, u64>,
    functions: FxHashMap<MethodInfo, u64>,
    locations: FxHashMap<(u64, u32), u64>,
}

/// A method that stands in for a stack.
pub(crate) fn stand_in(name: &str) -> MethodInfo {
    MethodInfo {
        class: String::new(),
        name: name.to_owned(),
        file: String::new(),
    }
}

impl Default for ProfileBuilder {
    fn default() -> Self {
        let mut builder = Self {
            profile: Profile::default(),
            strings: FxHashMap::default(),
            functions: FxHashMap::default(),
            locations: FxHashMap::default(),
        };
        // The format reserves index 0 for the empty string.
        builder.string("");
        builder
    }
}

impl ProfileBuilder {
    /// The id of a line in a method.
    pub fn location(&mut self, method: &MethodInfo, line: u32) -> u64 {
        let function_id = self.function(method);
        *self
            .locations
            .entry((function_id, line))
            .or_insert_with(|| {
                let id = self.profile.location.len() as u64 + 1;
                let line = vec![Line {
                    function_id,
                    line: line.into(),
                }];
                self.profile.location.push(Location { id, line });
                id
            })
    }

    /// `location_id` has the innermost frame first.
    pub fn add_sample<'a>(
        &mut self,
        location_id: Vec<u64>,
        labels: impl Iterator<Item = (&'a str, &'a str)>,
        contentions: u64,
        delay_ns: u64,
    ) {
        let label = |(key, text)| Label {
            key: self.string(key),
            text: self.string(text),
        };
        let label = labels.map(label).collect();
        self.profile.sample.push(Sample {
            location_id,
            value: vec![contentions, delay_ns],
            label,
        });
    }

    /// Writes the profile, gzipped.
    pub fn write(
        mut self,
        start_unix_ns: u64,
        duration_ns: u64,
        comments: &[String],
        out: &mut impl Write,
    ) -> io::Result<()> {
        let contentions = self.value_type("contentions", "count");
        let delay = self.value_type("delay", "nanoseconds");
        let comment = comments.iter().map(|text| self.string(text)).collect();
        let profile = Profile {
            sample_type: vec![contentions, delay],
            period_type: Some(contentions),
            period: 1,
            time_nanos: start_unix_ns,
            duration_nanos: duration_ns,
            comment,
            ..self.profile
        };
        // A scraper asks every few seconds, and the default level takes several times as long.
        let mut gzip = GzEncoder::new(out, Compression::fast());
        gzip.write_all(&profile.encode_to_vec())?;
        gzip.finish().map(drop)
    }

    fn function(&mut self, method: &MethodInfo) -> u64 {
        if let Some(&id) = self.functions.get(method) {
            return id;
        }
        let id = self.profile.function.len() as u64 + 1;
        let name = self.string(&method.to_string());
        let filename = self.string(&source_path(&method.class, &method.file));
        self.profile.function.push(Function { id, name, filename });
        self.functions.insert(method.clone(), id);
        id
    }

    fn value_type(&mut self, kind: &str, unit: &str) -> ValueType {
        ValueType {
            kind: self.string(kind),
            unit: self.string(unit),
        }
    }

    /// Strings are escaped, since `pprof` prints them on a terminal as they are.
    fn string(&mut self, text: &str) -> u64 {
        if let Some(&index) = self.strings.get(text) {
            return index;
        }
        let index = self.profile.string_table.len() as u64;
        self.profile
            .string_table
            .push(terminal::escape(text).into_owned());
        self.strings.insert(text.to_owned(), index);
        index
    }
}

/// `a/b/Cart.java`, which `pprof -source_path` finds under a source root.
fn source_path(class: &str, file: &str) -> String {
    match class.rsplit_once('.') {
        Some((package, _)) if !file.is_empty() => format!("{}/{file}", package.replace('.', "/")),
        _ => file.to_owned(),
    }
}
