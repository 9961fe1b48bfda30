//! The descriptions of its own structures and flags that HotSpot exports for debuggers.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::AtomicBool;

use crate::{Library, Unsupported, read};

/// Offsets of fields and addresses of statics by `Type::field`, and sizes by `Type`.
pub struct Tables(HashMap<String, usize>);

/// # Safety
/// `address` holds null or a pointer to a C string that lives for ever.
unsafe fn text_at(address: usize) -> Option<&'static str> {
    // SAFETY: the caller's promise.
    let text = unsafe { read::<*const c_char>(address) };
    // SAFETY: as above.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default())
}

fn exported(library: Library, name: &str) -> Result<usize, Unsupported> {
    let symbol = library.symbol(&CString::new(format!("gHotSpotVM{name}")).unwrap_or_default())?;
    // SAFETY: each of these symbols is a pointer or a 64-bit integer.
    Ok(unsafe { read(symbol.as_ptr() as usize) })
}

/// The entries of one table, each with its type's name. A null name ends the table.
fn entries(
    library: Library,
    table: &str,
) -> Result<impl Iterator<Item = (usize, &'static str)>, Unsupported> {
    let first = exported(library, &format!("{table}s"))?;
    Unsupported::unless(first != 0, "the JVM's tables are empty")?;
    let stride = exported(library, &format!("{table}EntryArrayStride"))?;
    let name = exported(library, &format!("{table}EntryTypeNameOffset"))?;
    // SAFETY: every entry up to the last has a name there.
    Ok((first..)
        .step_by(stride)
        .map_while(move |entry| Some((entry, unsafe { text_at(entry + name) }?))))
}

impl Tables {
    /// Reads the entries for the given types.
    pub(crate) fn read(
        library: Library,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self, Unsupported> {
        let column = |name| exported(library, &format!("StructEntry{name}Offset"));
        let (field, is_static) = (column("FieldName")?, column("IsStatic")?);
        let (offset, address) = (column("Offset")?, column("Address")?);
        let mut values = HashMap::new();
        for (entry, type_name) in entries(library, "Struct")?.filter(|(_, name)| wanted(name)) {
            // SAFETY: all three columns are within the entry.
            let (field, value) = unsafe {
                (
                    text_at(entry + field),
                    read(
                        entry
                            + if read::<i32>(entry + is_static) != 0 {
                                address
                            } else {
                                offset
                            },
                    ),
                )
            };
            values.insert(format!("{type_name}::{}", field.unwrap_or_default()), value);
        }
        let size = exported(library, "TypeEntrySizeOffset")?;
        for (entry, type_name) in entries(library, "Type")?.filter(|(_, name)| wanted(name)) {
            // SAFETY: the column is within the entry.
            values.insert(type_name.to_owned(), unsafe { read(entry + size) });
        }
        Ok(Self(values))
    }

    /// Reads the tables of a JVM that has finished starting.
    pub fn new(library: Library) -> Result<Self, Unsupported> {
        const SUBJECTS: &[&str] = &[
            "Klass",
            "Symbol",
            "java_lang_Class",
            "Thread",
            "Java",
            "Code",
            "HeapBlock",
            "nmethod",
            "Method",
            "ConstantPool",
            "Stub",
            "Interpreter",
            "VirtualSpace",
            "GrowableArray",
            "ObjectMonitor",
            "LockStack",
            "Flag",
            "Universe",
            "CompressedOops",
            "OopHandle",
        ];
        Unsupported::unless(cfg!(target_arch = "x86_64"), "only x86-64 is supported")?;
        Self::read(library, |name| {
            SUBJECTS.iter().any(|subject| name.contains(subject))
        })
    }

    /// The value of the first of `names` that this JVM has; they move between releases.
    pub(crate) fn get(&self, names: &[&str]) -> Result<usize, Unsupported> {
        let found = names.iter().find_map(|name| self.0.get(*name));
        found
            .copied()
            .ok_or_else(|| Unsupported(format!("the JVM does not describe {}", names[0])))
    }

    /// The current value of a static.
    pub(crate) fn value<T: Copy>(&self, names: &[&str]) -> Result<T, Unsupported> {
        // SAFETY: the table holds the static's address. No caller asks for more than its size.
        Ok(unsafe { read(self.get(names)?) })
    }

    fn flag_address(&self, name: &str) -> Result<usize, Unsupported> {
        let first: usize = self.value(&["JVMFlag::flags", "Flag::flags"])?;
        let count: usize = self.value(&["JVMFlag::numFlags", "Flag::numFlags"])?;
        let size = self.get(&["JVMFlag", "Flag"])?;
        let (name_at, address_at) = (
            self.get(&["JVMFlag::_name", "Flag::_name"])?,
            self.get(&["JVMFlag::_addr", "Flag::_addr"])?,
        );
        let mut flags = (0..count).map(|index| first + index * size);
        // SAFETY: each flag has a name, or null.
        let flag = flags.find(|flag| unsafe { text_at(flag + name_at) } == Some(name));
        // SAFETY: and the address of its value.
        flag.map(|flag| unsafe { read(flag + address_at) })
            .ok_or_else(|| Unsupported(format!("the JVM has no flag {name}")))
    }

    /// Whether the JVM has this boolean flag, and it is on.
    pub fn flag(&self, name: &str) -> bool {
        // SAFETY: a flag's value is at least a byte.
        self.flag_address(name)
            .is_ok_and(|address| unsafe { read::<u8>(address) } != 0)
    }

    /// A boolean flag that is to be changed.
    ///
    /// # Safety
    /// The flag is a boolean that the JVM tolerates changing while it runs.
    pub unsafe fn switch(&self, name: &str) -> Result<&'static AtomicBool, Unsupported> {
        // SAFETY: the caller's promise. A flag lasts as long as the process.
        Ok(unsafe { AtomicBool::from_ptr(self.flag_address(name)? as *mut bool) })
    }
}
