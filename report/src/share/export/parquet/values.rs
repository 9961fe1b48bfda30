//! Writes the columns of one row group.

use evtrace_analysis::{Part, SpanPath, Tables};
use evtrace_format::Header;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use rustc_hash::FxHashMap;

use super::columns::{COLUMNS, Values};
use super::{Share, Whole};

/// Rows go to the library this many at a time, so that only their values are in memory.
const STRIDE: usize = 1024;

/// Rows of one recording.
pub(super) struct Group<'a> {
    pub header: &'a Header,
    pub wholes: &'a [Whole],
    pub shares: &'a [Share],
    pub tables: &'a Tables,
}

/// All that a column's value can come from.
pub(super) struct Row<'a> {
    pub header: &'a Header,
    pub whole: &'a Whole,
    pub part: &'a Part,
    pub is_largest: bool,
    pub holder_span: Option<SpanPath>,
    pub tables: &'a Tables,
}

type Writer<'a> = SerializedRowGroupWriter<'a, Vec<u8>>;

/// Values with Parquet's levels, which say where they belong.
struct Cells<T> {
    values: Vec<T>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl<T> Cells<T> {
    fn push(&mut self, value: Option<T>) {
        self.definitions.push(value.is_some().into());
        self.values.extend(value);
    }

    fn push_list(&mut self, values: impl Iterator<Item = T>) {
        let mut values = values.fuse();
        self.repetitions.push(0);
        self.push(values.next());
        for value in values {
            self.repetitions.push(1);
            self.push(Some(value));
        }
    }
}

impl Group<'_> {
    pub fn write(&self, file: &mut SerializedFileWriter<Vec<u8>>) -> Result<()> {
        let mut writer = file.next_row_group()?;
        let out = &mut writer;
        let signed = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
        let micros = |time: u64| {
            let offset = time.saturating_sub(self.header.start_ns);
            signed(self.header.start_unix_ns.saturating_add(offset) / 1000)
        };
        for column in COLUMNS {
            match column.values {
                Values::Time(time) => self.column::<Int64Type>(out, &mut |row, cells| {
                    cells.push(Some(micros(time(row))));
                }),
                Values::Nanos(ns) => self.column::<Int64Type>(out, &mut |row, cells| {
                    cells.push(Some(signed(ns(row))));
                }),
                Values::Number(number) => self.column::<Int64Type>(out, &mut |row, cells| {
                    cells.push(number(row).map(signed));
                }),
                Values::Flag(flag) => self.column::<BoolType>(out, &mut |row, cells| {
                    cells.push(Some(flag(row)));
                }),
                Values::Text(text) => {
                    let mut spelled: FxHashMap<_, ByteArray> = FxHashMap::default();
                    self.column::<ByteArrayType>(out, &mut |row, cells| {
                        cells.push(text(row).map(|text| {
                            let spell = || text.spell(row).into_bytes().into();
                            spelled.entry(text).or_insert_with(spell).clone()
                        }));
                    })
                }
            }?;
        }
        let bytes =
            |(name, value): (&String, &String)| (name.as_str().into(), value.as_str().into());
        let (names, values): (Vec<ByteArray>, Vec<ByteArray>) =
            self.header.labels.iter().map(bytes).unzip();
        for texts in [names, values] {
            self.column::<ByteArrayType>(out, &mut |_, cells| {
                cells.push_list(texts.iter().cloned());
            })?;
        }
        writer.close().map(drop)
    }

    /// Writes the next column, with what `fill` gives for each row.
    fn column<T: DataType>(
        &self,
        out: &mut Writer<'_>,
        fill: &mut dyn FnMut(&Row<'_>, &mut Cells<T::T>),
    ) -> Result<()> {
        let missing = || ParquetError::General("the schema lacks a column".to_owned());
        let mut column = out.next_column()?.ok_or_else(missing)?;
        for shares in self.shares.chunks(STRIDE) {
            let mut cells = Cells {
                values: Vec::with_capacity(STRIDE),
                definitions: Vec::with_capacity(STRIDE),
                repetitions: Vec::new(),
            };
            for share in shares {
                let row = Row {
                    header: self.header,
                    whole: &self.wholes[share.whole as usize],
                    part: &share.part,
                    is_largest: share.is_largest,
                    holder_span: share.holder_span,
                    tables: self.tables,
                };
                fill(&row, &mut cells);
            }
            let repetitions = Some(&cells.repetitions[..]).filter(|levels| !levels.is_empty());
            let writer = column.typed::<T>();
            writer.write_batch(&cells.values, Some(&cells.definitions), repetitions)?;
        }
        column.close()
    }
}
