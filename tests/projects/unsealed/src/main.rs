mod user {
    include!(env!("USER_BINDINGS"));
}
mod ptx {
    include!(env!("PTX_BINDINGS"));
}

#[no_mangle]
pub extern "C" fn heard(last: i32) {
    println!("heard {last}");
}

fn main() -> Result<(), user::Error> {
    if std::env::args().any(|argument| argument == "ptx") {
        print!("{}", ptx::TWICE);
        return Ok(());
    }
    let mut values = unsafe { user::DeviceSlice::from_raw_parts(user::allocate(4)?, 4) };
    user::report(&mut values, &user::Stream::DEFAULT)
}
