//! The descriptions of its own structures and flags that HotSpot exports for debuggers.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::AtomicBool;

use crate::{Library, Unsupported, read};

/// What the JVM says of itself.
pub struct Tables {
    /// Offsets of fields and addresses of statics by `Type::field`, sizes by `Type`, and constants.
    values: HashMap<String, usize>,
    /// The sizes of fields, where the JVM names their types.
    widths: HashMap<String, usize>,
}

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

/// The entries of one table, each with the name in `column`. A null name ends the table.
fn entries(
    library: Library,
    table: &str,
    column: &str,
) -> Result<impl Iterator<Item = (usize, &'static str)>, Unsupported> {
    let first = exported(library, &format!("{table}s"))?;
    Unsupported::unless(first != 0, "the JVM's tables are empty")?;
    let stride = exported(library, &format!("{table}EntryArrayStride"))?;
    let name = exported(library, &format!("{table}Entry{column}Offset"))?;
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
        let (mut values, mut widths) = (HashMap::new(), HashMap::new());
        let size = exported(library, "TypeEntrySizeOffset")?;
        let sizes: HashMap<&str, usize> = entries(library, "Type", "TypeName")?
            // SAFETY: the column is within the entry.
            .map(|(entry, name)| (name, unsafe { read(entry + size) }))
            .collect();
        let types = sizes.iter().filter(|(name, _)| wanted(name));
        values.extend(types.map(|(&name, &size)| (name.to_owned(), size)));

        let column = |name| exported(library, &format!("StructEntry{name}Offset"));
        let (field, field_type) = (column("FieldName")?, column("TypeString")?);
        let (is_static, offset, address) =
            (column("IsStatic")?, column("Offset")?, column("Address")?);
        for (entry, owner) in entries(library, "Struct", "TypeName")?.filter(|(_, it)| wanted(it)) {
            // SAFETY: all the columns are within the entry.
            let (field, field_type, value) = unsafe {
                let place = if read::<i32>(entry + is_static) != 0 {
                    address
                } else {
                    offset
                };
                (
                    text_at(entry + field),
                    text_at(entry + field_type),
                    read(entry + place),
                )
            };
            let name = format!("{owner}::{}", field.unwrap_or_default());
            widths.extend(field_type.and_then(|it| Some((name.clone(), *sizes.get(it)?))));
            values.insert(name, value);
        }

        for table in ["IntConstant", "LongConstant"] {
            let value = exported(library, &format!("{table}EntryValueOffset"))?;
            for (entry, name) in entries(library, table, "Name")?.filter(|(_, it)| wanted(it)) {
                // SAFETY: the column is within the entry. Those that we use fit the low half of a long.
                values.insert(name.to_owned(), unsafe { read::<u32>(entry + value) }
                    as usize);
            }
        }
        Ok(Self { values, widths })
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
            "ObjectSynchronizer",
            "MonitorList",
            "_thread_in_",
            "mark",
            "VM_Version",
        ];
        Unsupported::unless(
            crate::cpu::IS_KNOWN,
            "this processor is neither x86-64 nor arm64",
        )?;
        Self::read(library, |name| {
            SUBJECTS.iter().any(|subject| name.contains(subject))
        })
    }

    /// The value of the first of `names` that this JVM has; they move between releases.
    pub(crate) fn get(&self, names: &[&str]) -> Result<usize, Unsupported> {
        let found = names.iter().find_map(|name| self.values.get(*name));
        found
            .copied()
            .ok_or_else(|| Unsupported(format!("the JVM does not describe {}", names[0])))
    }

    /// The same for a field or static that is read as a `T`. One that has become narrower is refused.
    pub(crate) fn place<T>(&self, names: &[&str]) -> Result<usize, Unsupported> {
        let width = names.iter().find_map(|name| self.widths.get(*name));
        match width.is_some_and(|&width| width < size_of::<T>()) {
            true => Err(Unsupported(format!("the JVM has narrowed {}", names[0]))),
            false => self.get(names),
        }
    }

    /// The current value of a static.
    pub(crate) fn value<T: Copy>(&self, names: &[&str]) -> Result<T, Unsupported> {
        // SAFETY: the table holds the static's address, and it is wide enough.
        Ok(unsafe { read(self.place::<T>(names)?) })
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
