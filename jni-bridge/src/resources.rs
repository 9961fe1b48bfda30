//! Reads the file from which a class was loaded.

use std::ptr;

use crate::env::jni_call;
use crate::{Arg, Error, Jni, Obj, Result};

/// Most class files take one or two reads of this size.
const CHUNK: usize = 8192;

impl Jni<'_> {
    /// The bytes of `class.getResourceAsStream(path)`.
    ///
    /// # Safety
    /// `class` is a `Class`.
    pub unsafe fn resource(self, class: Obj<'_>, path: &str) -> Result<Vec<u8>> {
        self.scope_with(class, |jni, class| {
            let (classes, streams) = (
                jni.find_class(c"java/lang/Class")?,
                jni.find_class(c"java/io/InputStream")?,
            );
            // SAFETY: `find_class` gives classes.
            let method = |class, name, signature| unsafe { jni.method(class, name, signature) };
            let open = method(
                classes,
                c"getResourceAsStream",
                c"(Ljava/lang/String;)Ljava/io/InputStream;",
            )?;
            let (read, close) = (
                method(streams, c"read", c"([B)I")?,
                method(streams, c"close", c"()V")?,
            );
            // SAFETY: no precondition.
            let array = unsafe { jni_call!(jni, NewByteArray, CHUNK as i32) };
            let array = jni
                .checked("NewByteArray", array)?
                .ok_or(Error::Threw("NewByteArray"))?;
            let name = Arg::Object(Some(jni.new_string(path)?));
            // SAFETY: the caller's promise, and the method takes a string.
            let stream = unsafe { jni.call_object(class, open, &[name]) }?
                .ok_or_else(|| Error::Missing(path.to_owned()))?;

            let (mut bytes, mut chunk) = (Vec::new(), [0u8; CHUNK]);
            let outcome = loop {
                // SAFETY: a method of the stream that takes an array of bytes.
                let count = match unsafe { jni.call_int(stream, read, &[Arg::Object(Some(array))]) }
                {
                    Ok(count @ 0..) => CHUNK.min(count as usize),
                    end => break end.map(|_| bytes),
                };
                let place = ptr::from_mut(&mut chunk).cast();
                // SAFETY: both the array and the chunk have that many bytes.
                unsafe {
                    jni_call!(
                        jni,
                        GetByteArrayRegion,
                        array.as_raw(),
                        0,
                        count as i32,
                        place
                    )
                };
                // It cannot have thrown, but `-Xcheck:jni` wants to be asked.
                jni.clear_exception();
                bytes.extend(&chunk[..count]);
            };
            // SAFETY: a method of the stream that takes nothing.
            unsafe { jni.call_void(stream, close, &[]) }?;
            outcome
        })
    }
}
