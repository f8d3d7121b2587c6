//! Stands in for cudarc, which CI cannot fetch. It has the signatures of 0.18 that the bindings use, and prints each use
//! of a slice with its stream.

pub mod driver {
    use std::{marker::PhantomData, sync::Arc};

    pub unsafe trait DeviceRepr {}
    pub unsafe trait ValidAsZeroBits {}

    pub struct CudaContext;
    pub struct CudaStream(pub usize, pub Arc<CudaContext>);

    impl CudaContext {
        pub fn default_stream(self: &Arc<Self>) -> Arc<CudaStream> {
            Arc::new(CudaStream(0, self.clone()))
        }

        pub fn bind_to_thread(&self) -> Result<(), ()> {
            print!("bind; ");
            Ok(())
        }
    }

    impl CudaStream {
        pub fn cu_stream(&self) -> *mut u8 {
            self.0 as *mut u8
        }

        pub fn context(&self) -> &Arc<CudaContext> {
            &self.1
        }
    }

    pub struct SyncOnDrop<'a>(&'a CudaStream);

    impl Drop for SyncOnDrop<'_> {
        fn drop(&mut self) {
            print!("record in {}; ", self.0.0);
        }
    }

    pub struct Slice<Kind, T>(pub Vec<T>, pub Arc<CudaStream>, pub PhantomData<Kind>);
    pub type CudaSlice<T> = Slice<(), T>;
    pub type CudaView<'a, T> = Slice<&'a (), T>;
    pub type CudaViewMut<'a, T> = Slice<&'a mut (), T>;

    pub trait DeviceSlice<T> {
        fn len(&self) -> usize;
        fn stream(&self) -> &Arc<CudaStream>;
    }

    pub trait DevicePtr<T> {
        fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>);
    }

    pub trait DevicePtrMut<T> {
        fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>);
    }

    impl<Kind, T> DeviceSlice<T> for Slice<Kind, T> {
        fn len(&self) -> usize {
            self.0.len()
        }

        fn stream(&self) -> &Arc<CudaStream> {
            &self.1
        }
    }

    impl<Kind, T> DevicePtr<T> for Slice<Kind, T> {
        fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
            print!("read in {}; ", stream.0);
            (self.0.as_ptr() as u64, SyncOnDrop(stream))
        }
    }

    impl<Kind, T> DevicePtrMut<T> for Slice<Kind, T> {
        fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
            print!("write in {}; ", stream.0);
            (self.0.as_mut_ptr() as u64, SyncOnDrop(stream))
        }
    }
}
