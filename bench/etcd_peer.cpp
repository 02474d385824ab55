#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <unordered_map>

#include "peer.h"

namespace bench {
namespace {

constexpr size_t kGrpcPrefixBytes = 5;

/// A length-delimited protobuf field.
std::string field(int number, const std::string& content) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  size_t length = content.size();
  for (; length >= 0x80; length >>= 7) bytes.push_back(static_cast<char>(length | 0x80));
  return bytes + static_cast<char>(length) + content;
}

std::string framed(const std::string& message) {
  return std::string{0, 0, 0, static_cast<char>(message.size() >> 8), static_cast<char>(message.size())} + message;
}

/// A linearizable RangeRequest for the record's keys: '0' is the character after '/'.
std::string range_request(const std::string& record) { return framed(field(1, record + '/') + field(2, record + '0')); }

/// A TxnRequest: if the plan's version is as expected, put one key. A keyed write also stores its evidence, but etcd is
/// spared the idempotency key and the time to live.
std::string txn_request(Step step, const std::string& record) {
  const bool seeds = step == Step::kSeed;
  const bool is_keyed = step == Step::kKeyed;
  const std::string version_is{4 << 3, seeds || is_keyed ? '\0' : '\1'};
  const std::string content = is_keyed ? value() + std::string(kEvidence) : value();
  const std::string put = field(1, record + (seeds ? "/plan" : "/result")) + field(2, seeds ? "plan" : content);
  return framed(field(1, field(3, record + "/plan") + version_is) + field(2, field(2, put)));
}

/// A TxnResponse is its header, which is short, and then `succeeded` if that is true.
bool succeeded(std::string_view frame) {
  if (frame.size() < kGrpcPrefixBytes + 2) return false;
  const size_t after_header = kGrpcPrefixBytes + 2 + static_cast<unsigned char>(frame[kGrpcPrefixBytes + 1]);
  return frame.substr(std::min(after_header, frame.size())).starts_with("\x10\x01");
}

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

class EtcdPeer final : public Peer {
 public:
  explicit EtcdPeer(int port) : Peer(port) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, nullptr, 0);
  }
  ~EtcdPeer() override { nghttp2_session_del(session_); }

  void start(Step step, const std::string& record) override {
    const bool reads = step == Step::kRead || step == Step::kAgent;
    submit({std::chrono::steady_clock::now(), step, record, reads ? range_request(record) : txn_request(step, record)});
  }

  void flush() override {
    std::string bytes;
    const uint8_t* piece = nullptr;
    for (ssize_t count = 0; (count = nghttp2_session_mem_send(session_, &piece)) > 0;) {
      bytes.append(reinterpret_cast<const char*>(piece), count);
    }
    if (!bytes.empty()) wire.send(bytes);
  }

  void receive(const Answered& answered) override {
    const std::string_view bytes = wire.receive();
    answered_ = &answered;
    if (nghttp2_session_mem_recv(session_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()) < 0) {
      throw std::runtime_error("etcd sent invalid HTTP/2");
    }
  }

 private:
  struct Call {
    Instant sent;
    Step step{};
    std::string record;
    std::string unsent;
    std::string answer;

    bool reads() const { return step == Step::kRead || step == Step::kAgent; }
  };

  void submit(Call call) {
    const std::array headers{header(":method", "POST"),
                             header(":scheme", "http"),
                             header(":path", call.reads() ? "/etcdserverpb.KV/Range" : "/etcdserverpb.KV/Txn"),
                             header(":authority", "localhost"),
                             header("content-type", "application/grpc"),
                             header("te", "trailers")};
    const nghttp2_data_provider body{.read_callback = read_request};
    calls_[nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, nullptr)] = std::move(call);
  }

  static Call& call_of(void* self, int32_t stream) { return static_cast<EtcdPeer*>(self)->calls_[stream]; }

  static ssize_t read_request(nghttp2_session* /*session*/, int32_t stream, uint8_t* buffer, size_t room,
                              uint32_t* flags, nghttp2_data_source* /*source*/, void* self) {
    std::string& unsent = call_of(self, stream).unsent;
    const size_t count = unsent.copy(reinterpret_cast<char*>(buffer), room);
    if (unsent.erase(0, count).empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }

  static int on_data(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t stream, const uint8_t* bytes,
                     size_t count, void* self) {
    call_of(self, stream).answer.append(reinterpret_cast<const char*>(bytes), count);
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, int32_t stream, uint32_t error, void* self) {
    auto& peer = *static_cast<EtcdPeer*>(self);
    const Call call = std::move(peer.calls_.extract(stream).mapped());
    const bool worked = error == 0 && (call.reads() ? call.answer.find(call.record + "/plan") != std::string::npos
                                                    : succeeded(call.answer));
    if (worked && call.step == Step::kAgent) {
      peer.submit({call.sent, Step::kPut, call.record, txn_request(Step::kPut, call.record)});
    } else {
      (*peer.answered_)(call.sent, worked);
    }
    return 0;
  }

  nghttp2_session* session_ = nullptr;
  std::unordered_map<int32_t, Call> calls_;
  const Answered* answered_ = nullptr;
};

}  // namespace

std::unique_ptr<Peer> etcd_peer(int port) { return std::make_unique<EtcdPeer>(port); }

}  // namespace bench
