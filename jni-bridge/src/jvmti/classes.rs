//! Classes and their methods.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::ptr;

use jvmti_sys::{jvmtiClassDefinition, jvmtiInterface_1};

use super::{Jvmti, VmSlice, jvmti_call};
use crate::{Jni, Obj, Result};

/// A `jmethodID`. It dangles while its class is being unloaded, and asking about it then can crash
/// the JVM, so it may be used only while the class is known to be alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct MethodRef(pub usize);

/// An entry of a line number table, as `jvmtiLineNumberEntry` lays it out.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LineEntry {
    /// The first bytecode index of the line.
    pub start: i64,
    /// The line.
    pub line: i32,
}

/// Turns a type signature into Java's name for the type: `La/b/C;` into `a.b.C`, `[I` into `int[]`.
pub fn java_name(signature: &str) -> String {
    let element = signature.trim_start_matches('[');
    let name = match element {
        "Z" => "boolean",
        "B" => "byte",
        "C" => "char",
        "S" => "short",
        "I" => "int",
        "J" => "long",
        "F" => "float",
        "D" => "double",
        "V" => "void",
        other => other
            .strip_prefix('L')
            .and_then(|name| name.strip_suffix(';'))
            .unwrap_or(other),
    };
    // A hidden class's suffix follows a dot in its signature, and a slash in its name.
    let swap = |c| match c {
        '/' => '.',
        '.' => '/',
        other => other,
    };
    let mut name: String = name.chars().map(swap).collect();
    // JDK 8 and 11 have a slash before the number of an anonymous class in both.
    if let Some(dot) = name
        .rfind('.')
        .filter(|dot| name[dot + 1..].starts_with(|c: char| c.is_ascii_digit()))
    {
        name.replace_range(dot..=dot, "/");
    }
    name + &"[]".repeat(signature.len() - element.len())
}

impl Jvmti {
    /// All loaded classes.
    pub fn loaded_classes<'a>(self, jni: Jni<'a>) -> Result<VmSlice<Obj<'a>>> {
        // SAFETY: the function fills an array with local references.
        let classes = unsafe {
            self.take_array(|count, start| jvmti_call!(self, GetLoadedClasses, count, start))
        }?;
        jni.expect_references(classes.len());
        Ok(classes)
    }

    /// Whether the class's static initializer has run to its end.
    pub fn is_initialized(self, class: Obj<'_>) -> bool {
        const INITIALIZED: i32 = 4;
        let mut status = 0i32;
        // SAFETY: one `jint` is written.
        let outcome = unsafe { jvmti_call!(self, GetClassStatus, class, &raw mut status) };
        outcome.is_ok() && status & INITIALIZED != 0
    }

    /// Java's name for the class.
    pub fn class_name(self, class: Obj<'_>) -> Result<String> {
        let mut signature: *mut c_char = ptr::null_mut();
        // SAFETY: one pointer is written; the generic signature is not asked for.
        unsafe {
            jvmti_call!(
                self,
                GetClassSignature,
                class,
                &raw mut signature,
                ptr::null_mut::<*mut c_char>()
            )
        }?;
        // SAFETY: this environment allocated it.
        Ok(java_name(&unsafe { self.take_text(signature) }))
    }

    /// The name of the class's source file.
    pub fn source_file(self, class: Obj<'_>) -> Result<String> {
        let mut name: *mut c_char = ptr::null_mut();
        // SAFETY: one pointer is written.
        unsafe { jvmti_call!(self, GetSourceFileName, class, &raw mut name) }?;
        // SAFETY: this environment allocated it.
        Ok(unsafe { self.take_text(name) })
    }

    /// The class's defining loader; none for the boot loader.
    pub fn class_loader<'a>(self, jni: Jni<'a>, class: Obj<'_>) -> Result<Option<Obj<'a>>> {
        let mut loader = ptr::null_mut();
        // SAFETY: one reference is written.
        unsafe { jvmti_call!(self, GetClassLoader, class, &raw mut loader) }?;
        Ok(jni.adopt(loader))
    }

    /// The methods of a prepared class. Asking makes the JVM create their ids.
    pub fn class_methods(self, class: Obj<'_>) -> Result<VmSlice<MethodRef>> {
        // SAFETY: the function fills an array with method ids.
        unsafe {
            self.take_array(|count, start| jvmti_call!(self, GetClassMethods, class, count, start))
        }
    }

    /// Replaces each class by the class file beside it, all at once or none.
    ///
    /// # Safety
    /// Each is valid code. The JVM may not verify what the boot loader defines.
    pub unsafe fn redefine(self, classes: &[(Obj<'_>, Vec<u8>)]) -> Result<()> {
        let define = |(class, bytes): &(Obj<'_>, Vec<u8>)| jvmtiClassDefinition {
            klass: class.as_raw().cast(),
            class_byte_count: bytes.len() as i32,
            class_bytes: bytes.as_ptr(),
        };
        let definitions: Vec<_> = classes.iter().map(define).collect();
        // SAFETY: the caller's promise; the JVM reads that many definitions.
        unsafe {
            jvmti_call!(
                self,
                RedefineClasses,
                definitions.len() as i32,
                definitions.as_ptr()
            )
        }
    }

    /// Where the function table, which HotSpot's environments share, has `RedefineClasses` and
    /// `RetransformClasses`. Both take an environment, a `jint` and a pointer.
    pub fn redefinition_entries(self) -> [*const c_void; 2] {
        // SAFETY: an environment begins with the address of its table.
        let table = unsafe { *self.as_raw() }.cast::<c_void>();
        [
            offset_of!(jvmtiInterface_1, RedefineClasses),
            offset_of!(jvmtiInterface_1, RetransformClasses),
        ]
        .map(|offset| table.wrapping_byte_add(offset))
    }

    /// The class's `constant_pool_count` and the pool's entries, as a class file has them.
    pub fn constant_pool(self, class: Obj<'_>) -> Result<(u16, VmSlice<u8>)> {
        let mut entries = 0i32;
        // SAFETY: the function writes one `jint`, and fills an array of bytes.
        let bytes = unsafe {
            self.take_array(|count, start| {
                jvmti_call!(self, GetConstantPool, class, &raw mut entries, count, start)
            })
        }?;
        Ok((entries as u16, bytes))
    }

    /// The class that declares the method.
    ///
    /// # Safety
    /// That class is alive.
    pub unsafe fn declaring_class<'a>(
        self,
        jni: Jni<'a>,
        method: MethodRef,
    ) -> Result<Option<Obj<'a>>> {
        let mut class = ptr::null_mut();
        // SAFETY: the caller's promise; one reference is written.
        unsafe { jvmti_call!(self, GetMethodDeclaringClass, method, &raw mut class) }?;
        Ok(jni.adopt(class))
    }

    /// The method's name and descriptor.
    ///
    /// # Safety
    /// Its class is alive.
    pub unsafe fn method_name(self, method: MethodRef) -> Result<(String, String)> {
        let (mut name, mut signature): (*mut c_char, *mut c_char) =
            (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the caller's promise; two pointers are written.
        unsafe {
            jvmti_call!(
                self,
                GetMethodName,
                method,
                &raw mut name,
                &raw mut signature,
                ptr::null_mut::<*mut c_char>()
            )
        }?;
        // SAFETY: this environment allocated both.
        Ok(unsafe { (self.take_text(name), self.take_text(signature)) })
    }

    /// Whether the method is `synchronized`.
    ///
    /// # Safety
    /// Its class is alive.
    pub unsafe fn is_synchronized(self, method: MethodRef) -> Result<bool> {
        const ACC_SYNCHRONIZED: i32 = 0x20;
        let mut modifiers = 0i32;
        // SAFETY: the caller's promise; one `jint` is written.
        unsafe { jvmti_call!(self, GetMethodModifiers, method, &raw mut modifiers) }?;
        Ok(modifiers & ACC_SYNCHRONIZED != 0)
    }

    /// The method's line number table, in no particular order.
    ///
    /// # Safety
    /// Its class is alive.
    pub unsafe fn line_table(self, method: MethodRef) -> Result<VmSlice<LineEntry>> {
        // SAFETY: the caller's promise; the function fills an array of entries.
        unsafe {
            self.take_array(|count, start| {
                jvmti_call!(self, GetLineNumberTable, method, count, start)
            })
        }
    }

    /// The method's bytecode.
    ///
    /// # Safety
    /// Its class is alive.
    pub unsafe fn bytecode(self, method: MethodRef) -> Result<VmSlice<u8>> {
        // SAFETY: the caller's promise; the function fills an array of bytes.
        unsafe {
            self.take_array(|count, start| jvmti_call!(self, GetBytecodes, method, count, start))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::java_name;

    #[test]
    fn signatures_become_java_names() {
        assert_eq!(java_name("La/b/Outer$Inner;"), "a.b.Outer$Inner");
        assert_eq!(java_name("[[I"), "int[][]");
        assert_eq!(java_name("La/B$$Lambda$1/123;"), "a.B$$Lambda$1/123");
        assert_eq!(java_name("[La/L;"), "a.L[]");
        assert_eq!(
            java_name("La/B$$Lambda.0x0000123;"),
            "a.B$$Lambda/0x0000123"
        );
    }
}
