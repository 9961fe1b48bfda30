//! Reads just enough of a class file to find the calls in its methods.

use std::ops::Range;

use crate::constants::{Member, tag};

pub(crate) const MAGIC: [u8; 4] = [0xca, 0xfe, 0xba, 0xbe];
/// Where `constant_pool_count` lies.
pub(crate) const POOL_COUNT: Range<usize> = 8..10;

/// Why a class could not be patched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClassError {
    /// The magic number is missing.
    #[error("not a class file")]
    NotAClass,
    /// The bytes end in the middle of something.
    #[error("the class file is cut short at byte {0}")]
    Truncated(usize),
    /// The constant pool has a kind of entry that is newer than this crate.
    #[error("the constant pool has an entry with the unknown tag {0}")]
    UnknownConstant(u8),
    /// The constant pool cannot take the entries for the hooks.
    #[error("the constant pool is full")]
    PoolFull,
}

pub(crate) struct Class<'a> {
    constants: Vec<Constant<'a>>,
    /// The offset just after the constant pool.
    pub pool_end: usize,
    pub methods: Vec<MethodCode<'a>>,
}

/// The code of one method, and its offset in the file.
pub(crate) struct MethodCode<'a> {
    pub name: &'a str,
    pub offset: usize,
    pub code: &'a [u8],
}

#[derive(Clone, Copy)]
enum Constant<'a> {
    Utf8(&'a [u8]),
    Class(u16),
    Field(u16, u16),
    Method(u16, u16),
    NameAndType(u16, u16),
    Other,
}

impl<'a> Class<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ClassError> {
        if !bytes.starts_with(&MAGIC) {
            return Err(ClassError::NotAClass);
        }
        let mut input = Input {
            bytes,
            at: POOL_COUNT.start,
        };
        let count = input.u16()?;
        let constants = input.constants(count)?;
        let mut class = Self {
            constants,
            pool_end: input.at,
            methods: Vec::new(),
        };
        // Access flags, this class, its superclass.
        input.take(6)?;
        let interfaces = input.u16()?;
        input.take(2 * usize::from(interfaces))?;
        let _fields = class.members(&mut input)?;
        class.methods = class.members(&mut input)?;
        Ok(class)
    }

    /// A class of which only the constant pool is known.
    pub fn of_pool(count: u16, entries: &'a [u8]) -> Result<Self, ClassError> {
        let mut input = Input {
            bytes: entries,
            at: 0,
        };
        Ok(Self {
            constants: input.constants(count)?,
            pool_end: input.at,
            methods: Vec::new(),
        })
    }

    pub fn pool_count(&self) -> u16 {
        self.constants.len().try_into().unwrap_or(u16::MAX)
    }

    /// The method that the constant at `index` refers to.
    pub fn method(&self, index: u16) -> Option<Member<'a>> {
        matches!(self.constant(index), Constant::Method(..)).then(|| self.member(index))?
    }

    /// The field or method that the constant at `index` refers to.
    pub fn member(&self, index: u16) -> Option<Member<'a>> {
        let (Constant::Field(class, name_and_type) | Constant::Method(class, name_and_type)) =
            self.constant(index)
        else {
            return None;
        };
        match (self.constant(class), self.constant(name_and_type)) {
            (Constant::Class(class), Constant::NameAndType(name, descriptor)) => Some(Member::new(
                self.text(class)?,
                self.text(name)?,
                self.text(descriptor)?,
            )),
            _ => None,
        }
    }

    /// Reads the fields or the methods, which have one layout, and keeps those that have code.
    fn members(&self, input: &mut Input<'a>) -> Result<Vec<MethodCode<'a>>, ClassError> {
        let mut found = Vec::new();
        for _ in 0..input.u16()? {
            let (_access, name, _descriptor) = (input.u16()?, input.u16()?, input.u16()?);
            for _ in 0..input.u16()? {
                let is_code = self.text(input.u16()?) == Some("Code");
                let length = input.u32()?;
                let start = input.at;
                input.take(length)?;
                if is_code {
                    // The code's length follows `max_stack` and `max_locals`.
                    let mut attribute = Input {
                        bytes: &input.bytes[..input.at],
                        at: start + 4,
                    };
                    let length = attribute.u32()?;
                    found.push(MethodCode {
                        name: self.text(name).unwrap_or_default(),
                        offset: attribute.at,
                        code: attribute.take(length)?,
                    });
                }
            }
        }
        Ok(found)
    }

    fn constant(&self, index: u16) -> Constant<'a> {
        self.constants
            .get(usize::from(index))
            .copied()
            .unwrap_or(Constant::Other)
    }

    fn text(&self, index: u16) -> Option<&'a str> {
        match self.constant(index) {
            Constant::Utf8(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }
}

struct Input<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Input<'a> {
    fn constants(&mut self, count: u16) -> Result<Vec<Constant<'a>>, ClassError> {
        let mut constants = vec![Constant::Other];
        while constants.len() < count.into() {
            let constant = match self.array::<1>()?[0] {
                tag::UTF8 => {
                    let length = self.u16()?;
                    Constant::Utf8(self.take(length.into())?)
                }
                tag::CLASS => Constant::Class(self.u16()?),
                tag::METHOD | tag::INTERFACE_METHOD => Constant::Method(self.u16()?, self.u16()?),
                tag::FIELD => Constant::Field(self.u16()?, self.u16()?),
                tag::NAME_AND_TYPE => Constant::NameAndType(self.u16()?, self.u16()?),
                // String, MethodType, Module, Package
                8 | 16 | 19 | 20 => self.skip(2)?,
                // MethodHandle
                15 => self.skip(3)?,
                // Integer, Float, Dynamic, InvokeDynamic
                3 | 4 | 17 | 18 => self.skip(4)?,
                // Long and Double, which take two indexes
                5 | 6 => {
                    constants.push(Constant::Other);
                    self.skip(8)?
                }
                unknown => return Err(ClassError::UnknownConstant(unknown)),
            };
            constants.push(constant);
        }
        Ok(constants)
    }

    fn skip(&mut self, length: usize) -> Result<Constant<'a>, ClassError> {
        self.take(length).map(|_| Constant::Other)
    }

    fn u16(&mut self) -> Result<u16, ClassError> {
        self.array().map(u16::from_be_bytes)
    }

    fn u32(&mut self) -> Result<usize, ClassError> {
        self.array().map(|bytes| u32::from_be_bytes(bytes) as usize)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], ClassError> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], ClassError> {
        let taken = self
            .bytes
            .get(self.at..)
            .and_then(|rest| rest.get(..length));
        let taken = taken.ok_or(ClassError::Truncated(self.at))?;
        self.at += length;
        Ok(taken)
    }
}
