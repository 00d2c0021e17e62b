//! The worker process: it owns a GL context and does what it is asked.

use std::io::{self, BufReader, BufWriter, Read, Write};

use super::gl::{self, Context, Extent, Failure, Objects};
use super::protocol::{Greeting, Opening, Request, Status, receive, send};
use super::socket::{self, Socket};
use crate::device::Id;
use crate::device::capabilities::Capabilities;

/// Serves the socket that is standard input, until it closes.
pub fn serve() -> io::Result<()> {
    let [input, output] = socket::of_worker()?;
    let (mut input, mut output) = (BufReader::new(input), BufWriter::new(output));
    let context = match receive(&mut input)? {
        Opening::Context(gpu) => Context::open(&gpu),
        Opening::ListGpus => return send(&mut output, &gl::list_gpus()),
    };
    let greeting: Greeting = context.as_ref().map(|gl| (Capabilities::of(gl), gl::try_out(gl))).map_err(Failure::clone);
    send(&mut output, &greeting)?;
    output.flush()?;
    let Ok(context) = context else { return Ok(()) };

    let mut server = Server { context: &context, objects: Objects::new(&context), failure: None, input, output };
    loop {
        let request = receive(&mut server.input)?;
        server.handle(request)?;
    }
}

struct Server<'a> {
    context: &'a Context,
    objects: Objects<'a>,
    failure: Option<Failure>,
    input: BufReader<Socket>,
    output: BufWriter<Socket>,
}

impl<'a> Server<'a> {
    fn handle(&mut self, request: Request) -> io::Result<()> {
        match request {
            Request::Allocate(id, spec) => self.attempt(|objects| objects.allocate(id, spec)),
            Request::Free(id) => self.objects.free(id),
            Request::Swap(ids) => self.objects.swap(ids),
            Request::Build(id, source) => self.attempt(|objects| objects.build(id, &source)),
            Request::Rehearse(launch) => self.attempt(|objects| objects.rehearse(&launch)),
            Request::Draw(launch) => self.attempt(|objects| objects.draw(&launch)),
            Request::StartTimer => self.attempt(Objects::start_timer),
            Request::Reset => (self.objects, self.failure) = (Objects::new(self.context), None),
            Request::Upload(id, extent) => self.upload(id, extent)?,
            Request::Finish => self.report()?,
            Request::Download(id, extent) => self.download(id, extent)?,
        }
        Ok(())
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Objects<'a>) -> Result<(), Failure>) {
        if self.failure.is_none() {
            self.failure = work(&mut self.objects).err();
        }
    }

    fn report(&mut self) -> io::Result<()> {
        self.attempt(Objects::finish);
        let status: Status = self.failure.clone().map_or_else(|| Ok(self.objects.take_timings()), Err);
        send(&mut self.output, &status)?;
        self.output.flush()
    }

    fn upload(&mut self, id: Id, extent: Extent) -> io::Result<()> {
        let mut payload = (&mut self.input).take(4 * extent.floats() as u64);
        let mut outcome = Ok(());
        if self.failure.is_none() {
            let mut fill = |strip: &mut [f32]| outcome = payload.read_exact(bytemuck::cast_slice_mut(strip));
            self.failure = self.objects.upload(id, extent, &mut fill).err();
        }
        io::copy(&mut payload, &mut io::sink()).and(outcome)
    }

    fn download(&mut self, id: Id, extent: Extent) -> io::Result<()> {
        self.report()?;
        if self.failure.is_some() {
            return Ok(());
        }
        let (mut owed, mut outcome) = (extent.floats(), Ok(()));
        let mut take = |strip: &[f32]| {
            owed -= strip.len();
            outcome = self.output.write_all(bytemuck::cast_slice(strip));
        };
        self.failure = self.objects.download(id, extent, &mut take).err();
        outcome?;
        // The reader counts on the full length. The status then tells it to throw all away.
        if owed > 0 {
            self.failure.get_or_insert(Failure::Invalid("the result could not be read".to_owned()));
            io::copy(&mut io::repeat(0).take(4 * owed as u64), &mut self.output)?;
        }
        self.report()
    }
}
